import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/domain/clock.ts';
import { startTestGateway } from '../support/gateway.ts';
import { inParallel } from '../support/load.ts';
import { startModel } from '../support/model.ts';

const mapped = (mapping) => ({
  hooks: { mappings: [{ id: 'm', match: { path: 'issue' }, messageTemplate: 'note {{n}}', ...mapping }] },
});
const debounced = mapped({ sessionKey: 'hook:issue', debounce: { quiet: '10m', maxWait: '25m' } });
const notesIn = ({ prompt }) => [...prompt.matchAll(/note (\d+)/g)].map(([, n]) => Number(n));

test('a burst gives one run, even across a restart', async () => {
  const model = await startModel();
  let gateway = await startTestGateway({ model, config: debounced });
  const runIds = new Set();
  for (const n of [1, 2, 3, 4, 5]) {
    if (n === 4) gateway = await gateway.restart();
    runIds.add((await gateway.post('issue', { n })).body.runId);
  }
  gateway.clock.skip(10 * MINUTE);
  await gateway.drained();

  expect(runIds.size).toBe(1);
  expect(model.calls.map(notesIn)).toEqual([[1, 2, 3, 4, 5]]);
});

test('a steady stream is flushed at maxWait', async () => {
  const model = await startModel();
  const gateway = await startTestGateway({ model, config: debounced });
  for (const n of [1, 2, 3]) {
    await gateway.post('issue', { n });
    gateway.clock.skip(9 * MINUTE);
  }
  await expect.poll(() => model.calls.map(notesIn)).toEqual([[1, 2, 3]]);
});

test('a budget holds a storm, shows why, survives a restart and lets other routes move', async () => {
  let [running, mostRunning] = [0, 0];
  const model = await startModel(async () => {
    mostRunning = Math.max(mostRunning, ++running);
    await new Promise(setImmediate);
    running--;
    return 'Done.';
  });
  let gateway = await startTestGateway({
    model,
    config: mapped({ limit: { runsPerHour: 50, concurrency: 2 } }),
  });
  const answers = await inParallel(200, 20, (n) => gateway.post('issue', { n }));
  expect(answers.filter(({ status }) => status === 200)).toHaveLength(200);
  await expect.poll(() => gateway.store.countLanes()).toMatchObject([{ open: 150 }]);
  expect(mostRunning).toBeLessThanOrEqual(2);

  gateway = await gateway.restart();
  const other = await gateway.post('agent', { message: 'other', waitForCompletion: true });
  expect(other.body.completion.status).toBe('ok');
  expect(model.calls).toHaveLength(51);
  expect((await gateway.admin('/api/status')).text).toContain('50 runs an hour');

  gateway.clock.skip(HOUR + MINUTE);
  await expect.poll(() => gateway.store.countLanes()).toMatchObject([{ open: 100 }]);
});

test('1,000 requests on 100 connections are all accepted while the model takes 5 s a turn', async () => {
  const model = await startModel(
    () => new Promise((resolve) => setTimeout(resolve, 5 * SECOND, 'Done.').unref()),
  );
  const gateway = await startTestGateway({ model });
  const answers = await inParallel(1000, 100, (n) => gateway.post('agent', { message: `note ${n}` }));

  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
  expect(new Set(answers.map(({ body }) => body.runId)).size).toBe(1000);
});

test('throwaway runs are gone after the retention time, and pending work is kept', async () => {
  const mappings = [
    { match: { path: 'many' }, forEach: 'items', messageTemplate: 'item {{items[0]}}' },
    { match: { path: 'held' }, messageTemplate: 'held' },
  ];
  const gateway = await startTestGateway({ config: { hooks: { mappings } } });
  const items = (batch) => Array.from({ length: 300 }, (_, index) => `${batch}.${index}`);
  const answers = await inParallel(2, 1, (batch) => gateway.post('many', { items: items(batch) }));
  const runIds = answers.flatMap(({ body }) => body.runIds);
  expect(runIds).toHaveLength(600);
  await expect.poll(() => gateway.store.countLanes()).toEqual([]);
  await gateway.store.addHold({ gate: 'route:held', kind: 'pause', now: gateway.clock.now() });
  const held = (await gateway.post('held', {})).body.runId;

  gateway.clock.skip(8 * DAY);
  const listed = (list) => async () => (await gateway.admin(`/api/${list}`)).body.items;
  await expect.poll(listed('runs')).toMatchObject([{ id: held, status: 'queued' }]);
  await expect.poll(listed('events')).toMatchObject([{ route: 'held' }]);
  await expect.poll(listed('sessions?past=true')).toEqual([]);
});

test('storage.sessionRetention ends a conversation that has been idle for that long', async () => {
  const gateway = await startTestGateway({ config: { storage: { sessionRetention: '2d' } } });
  await gateway.post('agent', { message: 'Hello', sessionKey: 'hook:a', waitForCompletion: true });
  const listed = async () => (await gateway.admin('/api/sessions?key=hook:a')).body.items;
  expect(await listed()).toMatchObject([{ state: 'active' }]);
  gateway.clock.skip(3 * DAY);
  await expect.poll(listed).toMatchObject([{ state: 'ended' }]);
});
