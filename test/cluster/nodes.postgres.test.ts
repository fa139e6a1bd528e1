import { expect, onTestFinished, test } from 'vitest';
import { MINUTE } from '../../src/domain/clock.ts';
import { movableClock } from '../support/clock.ts';
import { startTestGateway } from '../support/gateway.ts';
import { createHome } from '../support/home.ts';
import { inParallel } from '../support/load.ts';
import { startModel } from '../support/model.ts';
import { startPostgres } from '../support/postgres-server.ts';
import { spawnGateway } from '../support/process.ts';
import { queryPostgres, testStorage } from '../support/storage.ts';

/** The nodes start at the same moment. */
async function startNodes(count, options) {
  const home = await createHome({
    ...options,
    storage: options.storage ?? (await testStorage()),
    config: { gateway: { shutdownGrace: '0s' }, ...options.config },
  });
  const clock = movableClock();
  return inParallel(count, count, () => startTestGateway({ home, clock }));
}

test('nodes set up a blank database together, and an id sent to all at once gives one run', async () => {
  const model = await startModel();
  const nodes = await startNodes(3, { model, storage: await testStorage({ isBlank: true }) });
  const body = { message: 'once', idempotencyKey: 'k', waitForCompletion: true };
  const answers = await inParallel(12, 12, async (n) => (await nodes[n % 3].post('agent', body)).body);

  expect(answers.filter(({ outcome }) => outcome === 'accepted')).toHaveLength(1);
  expect(answers.map(({ completion }) => completion.reply)).toEqual(Array(12).fill('Done.'));
  expect(model.calls).toHaveLength(1);
});

test('a session keeps its order and its history over the nodes', async () => {
  const model = await startModel();
  const nodes = await startNodes(3, { model });
  await inParallel(30, 1, (n) => nodes[n % 3].post('agent', { message: `step ${n}.`, sessionKey: 'a' }));
  await nodes[0].drained();

  const steps = [...model.calls.at(-1).text.matchAll(/step (\d+)\./g)].map(([, n]) => Number(n));
  expect(steps).toEqual([...Array(30).keys()]);
  expect(model.calls).toHaveLength(30);
});

test('a node under load keeps to storage.maxConnections, and serves everyone', async () => {
  const storage = { ...(await testStorage()), maxConnections: '9' };
  const node = await startTestGateway({ storage });
  const answers = await inParallel(90, 30, (n) =>
    n % 3 ? node.post('agent', { message: 'Hello', waitForCompletion: true }) : node.admin('/api/status'),
  );
  const others = `SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()`;

  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
  expect((await queryPostgres(storage.url, others)).rowCount).toBeLessThanOrEqual(9);
});

test('a budget and a pause hold on every node', async () => {
  const model = await startModel();
  const mappings = [{ match: { path: 'storm' }, messageTemplate: 'storm', limit: { runsPerHour: 5 } }];
  const nodes = await startNodes(2, { model, config: { hooks: { mappings } } });
  await nodes[0].store.addHold({ gate: 'route:storm', kind: 'pause', now: Date.now() });
  await inParallel(20, 10, (n) => nodes[n % 2].post('storm', {}));
  await nodes[1].post('agent', { message: 'other', waitForCompletion: true });
  expect(model.calls).toHaveLength(1);

  await nodes[1].store.liftHold({ gate: 'route:storm', kind: 'pause' });
  await expect.poll(() => nodes[0].store.countLanes()).toMatchObject([{ open: 15 }]);
  await nodes[0].post('agent', { message: 'other', waitForCompletion: true });
  expect(model.calls).toHaveLength(7);
});

test('a wait and a /stop on one node reach a turn on another', async () => {
  const reply = Promise.withResolvers();
  const model = await startModel(({ prompt }) =>
    prompt.includes('endless') ? new Promise(() => {}) : reply.promise,
  );
  const worker = await startTestGateway({ model });
  const ask = { message: 'question', idempotencyKey: 'k' };
  await worker.post('agent', ask);
  const endless = (await worker.post('agent', { message: 'endless', sessionKey: 'a' })).body.runId;
  await expect.poll(() => model.calls.length).toBe(2);

  const door = await startTestGateway({ home: worker.home });
  const waiting = door.post('agent', { ...ask, waitForCompletion: true });
  await door.post('agent', { message: '/stop', sessionKey: 'a' });
  expect((await door.finished(endless)).status).toBe('cancelled');
  reply.resolve('From the other node.');
  expect((await waiting).body.completion.reply).toBe('From the other node.');
});

test('a heartbeat happens once in the cluster', async () => {
  const model = await startModel(() => 'HEARTBEAT_OK');
  const nodes = await startNodes(3, { model, files: { 'workspace/HEARTBEAT.md': 'Look at the disk.' } });
  await expect.poll(() => model.calls.length).toBe(1);
  await nodes[0].drained();
  nodes[0].clock.skip(31 * MINUTE);
  await expect.poll(() => model.calls.length).toBe(2);
  await nodes[0].drained();
  await Promise.all(nodes.map((node) => node.stop()));
  expect(model.calls).toHaveLength(2);
});

test('a node whose clock is behind keeps the time of the database', async () => {
  const mappings = [
    { match: { path: 'chat' }, messageTemplate: 'x', sessionKey: 'a', debounce: { quiet: '30s' } },
  ];
  const node = await startTestGateway({
    config: { hooks: { mappings } },
    files: { 'clock-offset': '-10000' },
  });
  const NODE_OPTIONS = `--import ${import.meta.dirname}/../../bench/soak/jumping-clock.ts`;
  const nodes = [node, await spawnGateway(node.home, { env: { NODE_OPTIONS } })];

  const runIds = await inParallel(10, 1, async (n) => (await nodes[n % 2].post('chat', {})).body.runId);
  expect(new Set(runIds).size).toBe(1);
});

test('while the database is away a node says so, and then recovers by itself', async () => {
  const server = await startPostgres();
  onTestFinished(() => server.remove());
  const reply = Promise.withResolvers();
  const model = await startModel(() => reply.promise);
  const node = await startTestGateway({ model, config: { storage: { url: server.url } } });
  const readiness = async () => (await fetch(`${node.ingressUrl}/readyz`)).status;
  const { runId } = (await node.post('agent', { message: 'before' })).body;
  await expect.poll(() => model.calls.length).toBe(1);

  await server.stop('immediate');
  reply.resolve('Done.');
  const refused = await node.post('agent', { message: 'during' });
  expect([refused.status, refused.headers.has('retry-after'), await readiness()]).toEqual([503, true, 503]);

  await server.start();
  await expect.poll(readiness).toBe(200);
  expect(await node.finished(runId)).toMatchObject({ status: 'ok' });
  expect(model.calls).toHaveLength(1);
});

test('a database that cannot hold every text is refused', async () => {
  const { url } = await testStorage();
  await queryPostgres(url, `CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`);
  const storage = { url: url.replace(/[^/]+$/, 'latin') };
  await expect(startTestGateway({ config: { storage } })).rejects.toThrow(/LATIN1.*UTF8/);
});
