import pg from 'pg';
import type { PgBoss } from 'pg-boss';
import { SECOND } from '../../domain/clock.ts';
import { StoreUnavailable } from '../../domain/errors.ts';
import type { Driver, Signal, Writer } from '../driver.ts';
import { FORMAT } from '../migrations/migrate.ts';
import {
  type Connection,
  createPool,
  type Database,
  type ConnectionSettings,
  unawaited,
  updateRows,
} from './connection.ts';
import { clusterCallsOver, queuesOver } from './jobs.ts';
import { seenIdsOver } from './seen-ids.ts';
import { BOSS_CONNECTIONS, readOldestUsable, setUpDatabase } from './set-up.ts';
import { createNotifier, decodeSignals, SIGNAL_CHANNEL } from './signals.ts';

/** A write that takes longer fails, so that its sender hears 503 within 5 s. GitHub waits 10 s for an answer. */
const LONGEST_WRITE = 3.5 * SECOND;
const LONGEST_READ = 8 * SECOND;

const SETTINGS = {
  // Every query is written for an index, and a plan made while a table was small would outlive that.
  enable_seqscan: 'off',
  enable_bitmapscan: 'off',
  enable_hashjoin: 'off',
  enable_mergejoin: 'off',
  // These bound how long a frozen node keeps its locks: between two statements, and while a result is unread.
  idle_in_transaction_session_timeout: 2 * SECOND,
  tcp_user_timeout: 3 * SECOND,
};

const LEASE_CONNECTIONS = 2;

function openPools(database: Database, node: string, maxConnections: number) {
  const shared = maxConnections - BOSS_CONNECTIONS - LEASE_CONNECTIONS;
  const forReading = Math.ceil(shared / 3);
  // A migration looks for running nodes by this name. A pooler's connections would keep it after a node has stopped.
  const application_name = `${database.isPooled ? 'pooled ' : ''}hookgate ${node}`;
  const open = (max: number, longest: number, settings: ConnectionSettings = {}) =>
    createPool(
      database,
      { ...SETTINGS, ...settings, statement_timeout: longest },
      { max, application_name, query_timeout: longest, connectionTimeoutMillis: longest },
    );
  return {
    readers: open(forReading, LONGEST_READ),
    // PostgreSQL would plan a statement that takes an array anew each time, which costs more than running it.
    writers: open(shared - forReading, LONGEST_WRITE, { plan_cache_mode: 'force_generic_plan' }),
    // No backlog of other queries can cost a node its leases.
    leases: open(LEASE_CONNECTIONS, LONGEST_WRITE),
  };
}

const MOST_TRIES = 10;

/**
 * A deadlock, an id that another node has just recorded, or a statement that was prepared before a newer release
 * added a column. Each is settled by starting again, on a new connection.
 */
function isConflict(error: unknown): boolean {
  if (!(error instanceof pg.DatabaseError)) return false;
  return error.code === '40P01' || error.code === '0A000' || error.constraint === 'delivery_ids_pkey';
}

async function pastConflicts<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isConflict(error)) throw error;
      if (tries === MOST_TRIES) throw new StoreUnavailable('PostgreSQL: the write kept meeting others.');
    }
  }
}

async function write(boss: PgBoss, sql: Connection, work: (writer: Writer) => Promise<Signal[]>) {
  const { settle, ...queues } = queuesOver(boss, sql);
  const statements: Pick<Writer, 'all' | 'write' | 'insert'> = {
    all: (...statement) => sql.all(...statement),
    write: (...statement) => unawaited(sql.run(...statement)),
    insert: (...statement) => unawaited(sql.insert(...statement)),
  };
  const writer: Writer = {
    ...queues,
    ...statements,
    seenIds: seenIdsOver(statements),
    update: (...statement) => unawaited(updateRows(sql, ...statement)),
    lock(table, ids) {
      if (ids.length === 0) return;
      // An update that changes no row still locks the one that it finds. Sorting keeps nodes from deadlocking.
      writer.write(
        `INSERT INTO ${table} (id) SELECT DISTINCT value COLLATE "C" FROM (?*) AS asked ORDER BY 1
         ON CONFLICT (id) DO UPDATE SET id = excluded.id WHERE false`,
        ids,
      );
    },
  };
  const [oldest, signals] = await Promise.allSettled([readOldestUsable(sql), work(writer)]);
  if (oldest.status === 'rejected') throw oldest.reason;
  if (oldest.value > FORMAT) throw new StoreUnavailable('A newer Hookgate has migrated the database.');
  if (signals.status === 'rejected') throw signals.reason;
  settle();
  return signals.value;
}

export async function openPostgres(
  { url, node, maxConnections = 17 }: { url: string; node: string; maxConnections?: number },
  publish: (signals: Signal[]) => void,
): Promise<Driver> {
  await using opening = new AsyncDisposableStack();
  const { database, boss } = await setUpDatabase(url);
  opening.defer(() => boss.stop({ graceful: false }));
  const { readers, writers, leases } = openPools(database, node, maxConnections);
  for (const pool of [readers, writers, leases]) opening.defer(pool.close);
  const notify = createNotifier(writers, node);
  if (!database.isPooled) {
    const listener = await boss.getDb().listen!(
      SIGNAL_CHANNEL,
      (payload) => publish(decodeSignals(node, payload)),
      () => {},
    );
    opening.defer(() => listener.close());
  }

  const parts = opening.move();
  return {
    node,
    concurrent: true,
    reader: { all: (...statement) => pastConflicts(() => readers.all(...statement)) },
    cluster: clusterCallsOver(boss, leases, node),
    async transact(work) {
      const signals = await pastConflicts(() => writers.transact((sql) => write(boss, sql, work)));
      notify(signals);
      return signals;
    },
    close: () => parts.disposeAsync(),
  };
}
