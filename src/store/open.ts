import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { v4 } from 'uuid';
import type { Config } from '../config/config.ts';
import type { Clock } from '../domain/clock.ts';
import type { Arrival } from '../domain/event.ts';
import type { Signal } from './driver.ts';
import type { CallName } from './engine.ts';
import { watchHealth } from './health.ts';
import { HISTORY_READS, READS, WRITES } from './operations.ts';
import type { OperationName, Operations, Store } from './store.ts';
import type { StartWorker } from './thread/spawn.ts';
import { startThread, type StoreThread } from './thread/start.ts';

export interface StoreOptions {
  config: { home: string; storage: Pick<Config['storage'], 'url' | 'maxConnections'> };
  clock: Clock;
  log: Logger;
  /** Starts what serves the database: a thread of its own by default. */
  startWorker?: StartWorker;
}

type Connected = StoreThread & Pick<Store, 'clock' | 'holdLease'>;
type Publish = (signals: Signal[]) => void;

/** Gives every call the same implementation, which is told the call's name. */
function callsOver<Calls>(call: StoreThread['call'], names: (keyof Calls & CallName)[]): Calls {
  return Object.fromEntries(names.map((name) => [name, (request: unknown) => call(name, request)])) as Calls;
}

export function operationsOver(call: StoreThread['call']): Operations {
  return callsOver<Operations>(call, Object.keys({ ...WRITES, ...READS }) as OperationName[]);
}

const EXPECTED_WORK: Signal[] = [{ type: 'work', pool: 'turns' }];

/** Opens the store in a home, which no other gateway can then open. */
async function connectSqlite(
  { config: { home }, clock, startWorker }: StoreOptions,
  publish: Publish,
): Promise<Connected> {
  const writer = await startThread({ kind: 'sqlite', home, role: 'writer' }, publish, startWorker);
  let reader: Promise<StoreThread> | undefined;
  // There is no other node to lose a lease to.
  const holdLease = () => ({ lost: new AbortController().signal, [Symbol.dispose]() {} });
  return {
    clock,
    holdLease,
    call(name, request) {
      // Told this early, a scheduler with a free slot gets its claim into the same commit as the arrival.
      if (name === 'accept' && (request as Arrival).work.length > 0) publish(EXPECTED_WORK);
      if (!(name in HISTORY_READS)) return writer.call(name, request);
      reader ??= startThread({ kind: 'sqlite', home, role: 'reader' }, publish, startWorker).catch(
        (error: unknown) => {
          reader = undefined;
          throw error;
        },
      );
      return reader.then((thread) => thread.call(name, request));
    },
    async close() {
      await (await reader?.catch(() => {}))?.close();
      await writer.close();
    },
  };
}

/** Rejects if the home's database is damaged. A thread of its own has no cached page, and holds up no query. */
export async function checkSqlite(home: string, startWorker?: StartWorker): Promise<void> {
  const thread = await startThread({ kind: 'sqlite', home, role: 'reader' }, () => {}, startWorker);
  await thread.call('checkIntegrity', undefined).finally(() => thread.close());
}

async function connectPostgres(
  url: string,
  { config, clock, log, startWorker }: StoreOptions,
  publish: Publish,
): Promise<Connected> {
  const [{ joinCluster }, { refuseUnmovedHome }] = await Promise.all([
    import('./postgres/cluster.ts'),
    import('./postgres/import.ts'),
  ]);
  refuseUnmovedHome(config.home);
  const node = `${hostname().slice(0, 30)}-${v4().slice(0, 8)}`;
  await using opening = new AsyncDisposableStack();
  const { maxConnections } = config.storage;
  const thread = await startThread({ kind: 'postgres', url, node, maxConnections }, publish, startWorker);
  opening.defer(() => thread.close());
  const calls = callsOver<Parameters<typeof joinCluster>[0]>(thread.call, [
    'readTime',
    'renewLeases',
    'expireLeases',
    'analyzeGrowth',
    'recoverLost',
  ]);
  const { leave, ...cluster } = await joinCluster(calls, clock, log);
  opening.defer(leave);
  const parts = opening.move();
  return { ...cluster, call: thread.call, close: () => parts.disposeAsync() };
}

export async function openStore(options: StoreOptions): Promise<Store> {
  const { storage } = options.config;
  const listeners = new Set<(signal: Signal) => void>();
  const publish: Publish = (signals) =>
    signals.forEach((signal) => listeners.forEach((listen) => listen(signal)));
  const thread = await (storage.url
    ? connectPostgres(storage.url, options, publish)
    : connectSqlite(options, publish));

  const health = watchHealth(thread, options.log);

  return {
    ...operationsOver(health.call),
    kind: storage.url ? 'postgres' : 'sqlite',
    clock: thread.clock,
    holdLease: thread.holdLease,
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    findProblem: health.findProblem,
    isReady: async () => (await health.findProblem()) === undefined,
    async checkIntegrity() {
      if (!storage.url) await checkSqlite(options.config.home, options.startWorker).catch(health.noteFailure);
    },
    close: () => thread.close(),
  };
}
