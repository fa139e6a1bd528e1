import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { FEW_CONNECTIONS, testStorage } from './storage.ts';

export const OPERATOR_TOKEN = 'operator-token-0123456789';
export const HOOKS_TOKEN = 'hooks-token-0123456789';

const isObject = (value) => value?.constructor === Object;

export function merge(base, ...overlays) {
  return overlays.reduce((merged, overlay = {}) => {
    if (!isObject(merged) || !isObject(overlay)) return overlay;
    const keys = Object.keys(overlay);
    const changed = keys.map((key) => [
      key,
      overlay[key] === undefined ? undefined : merge(merged[key], overlay[key]),
    ]);
    return { ...merged, ...Object.fromEntries(changed) };
  }, base);
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A folder that is removed when the test ends. */
export function tempFolder(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'hookgate-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(folder, files);
  return folder;
}

/** A home on free ports, with both tokens. Without a `model`, its agent is the dry run. */
export async function createHome({ config, model, files, storage, configName = 'hookgate.json' } = {}) {
  const path = tempFolder(files);
  storage ??= config?.storage?.url ? {} : { ...(await testStorage()), ...FEW_CONNECTIONS };
  let settings = merge({ storage }, model?.config, config);
  settings = merge(
    { gateway: { auth: { token: OPERATOR_TOKEN }, drainDelay: '0s' }, hooks: { token: HOOKS_TOKEN } },
    settings,
    {
      gateway: { port: 0 },
    },
  );
  /** Lays `change` over the config file. Arrays are replaced, and undefined removes a key. */
  const configure = (change) => {
    settings = merge(settings, change);
    writeFileSync(join(path, configName), JSON.stringify(settings, null, 2));
  };
  configure({});
  return { path, configure };
}
