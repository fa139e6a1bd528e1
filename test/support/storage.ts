import { randomUUID } from 'node:crypto';
import { inject, onTestFinished } from 'vitest';

export const onPostgres = inject('postgresUrl') !== undefined;

export async function queryPostgres(url, statement) {
  const { Client } = await import('pg');
  const client = new Client(url);
  await client.connect();
  return client.query(statement).finally(() => client.end());
}

/** A gateway opens its connections as it starts, and that is most of what a short test costs the server. */
export const FEW_CONNECTIONS = onPostgres ? { maxConnections: 9 } : {};

/** Creates and drops the tests' databases, over connections that all of a worker's tests share. */
let server;

/** The `storage` settings for one test's own, empty store. Its database has no tables yet if `isBlank`. */
export async function testStorage({ isBlank = false } = {}) {
  if (!onPostgres) return {};
  const { Pool } = await import('pg');
  const connectionString = inject('postgresUrl');
  server ??= new Pool({ connectionString, allowExitOnIdle: true }).on('error', () => {});
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  const template = isBlank ? 'template1' : 'migrated';
  await server.query(`CREATE DATABASE ${name} TEMPLATE ${template} STRATEGY FILE_COPY`);
  onTestFinished(() => server.query(`DROP DATABASE ${name} WITH (FORCE)`));
  return { url: connectionString.replace(/postgres$/, name) };
}
