import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/config.ts';
import { loadConfig } from './config.ts';
import { watchConfig } from '../config/watch.ts';
import { messageOf } from '../domain/errors.ts';
import type { Reloader } from '../operations/operation.ts';
import type { Reload } from '../operations/schemas/gateway.ts';
import type { Services } from '../services.ts';

/** A listening socket and an open database cannot be swapped without dropping requests. */
function fixedAtStart({ gateway: { port, bind, admin }, storage }: Config): Record<string, unknown> {
  return {
    'gateway.port': port,
    'gateway.bind': bind,
    'gateway.admin.port': admin.port,
    'gateway.admin.bind': admin.bind,
    'storage.url': storage.url,
    'storage.maxConnections': storage.maxConnections,
  };
}

export function startReloader(
  services: Services,
  swap: (config: Config) => Promise<void>,
): Reloader & { stop(): Promise<void> } {
  const { config, clock, telemetry } = services;
  const atStart = fixedAtStart(config());
  let last: Reload | undefined;
  let queue: Promise<unknown> = Promise.resolve();

  async function attempt(): Promise<Reload> {
    const { home, processEnv, redact } = config();
    try {
      await swap(loadConfig(home, processEnv));
      const needsRestart = Object.entries(fixedAtStart(config()))
        .filter(([key, value]) => !isDeepStrictEqual(value, atStart[key]))
        .map(([key]) => key);
      telemetry.log.info('config reloaded');
      if (needsRestart.length > 0) {
        telemetry.log.warn(
          { keys: needsRestart },
          'these changes take effect after `hookgate gateway restart`',
        );
      }
      last = { at: clock.now(), needsRestart };
    } catch (error) {
      last = { at: clock.now(), error: redact(messageOf(error)), needsRestart: last?.needsRestart ?? [] };
      telemetry.log.error({ error: last.error }, 'config not reloaded; the old one stays in force');
    }
    telemetry.reload(last.error ? 'failed' : 'ok');
    return last;
  }

  function reload(): Promise<Reload> {
    const result = queue.then(attempt);
    queue = result;
    return result;
  }

  const unwatch = watchConfig(config, () => void reload());
  return {
    reload,
    last: () => last,
    async stop() {
      unwatch();
      await queue;
    },
  };
}
