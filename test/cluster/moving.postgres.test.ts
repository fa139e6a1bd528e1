import { expect, test } from 'vitest';
import { startTestGateway } from '../support/gateway.ts';
import { startModel } from '../support/model.ts';
import { runCommand } from '../support/process.ts';
import { testStorage } from '../support/storage.ts';

test('storage migrate moves history, ids, pauses and pending work', async () => {
  const model = await startModel();
  const before = await startTestGateway({ model, storage: {} });
  const first = { message: `apples ${'🍎'.repeat(2000)}`, sessionKey: 'a', idempotencyKey: 'k' };
  const { runId } = (await before.post('agent', { ...first, waitForCompletion: true })).body;
  await before.store.addHold({ gate: 'agent:main', kind: 'pause', now: Date.now() });
  await before.post('agent', { message: 'pears', sessionKey: 'a' });
  const { items: events } = (await before.admin('/api/events')).body;
  const detail = (await before.admin(`/api/events/${events.at(-1).id}`)).body;

  before.home.configure({ storage: await testStorage({ isBlank: true }) });
  expect((await runCommand(before.home, ['storage', 'migrate'])).stderr).toContain('Another gateway');
  await before.stop();
  await expect(before.restart()).rejects.toThrow('hookgate storage migrate');
  expect(await runCommand(before.home, ['storage', 'migrate'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('events: 2 of 2'),
  });

  const after = await startTestGateway({ home: before.home });
  expect(after.store.kind).toBe('postgres');
  expect((await after.admin(`/api/events/${events.at(-1).id}`)).body).toEqual(detail);
  expect((await after.post('agent', first)).body).toMatchObject({ outcome: 'duplicate', runId });
  await after.post('agent', { message: 'plums', sessionKey: 'a' });
  expect(await after.store.liftHold({ gate: 'agent:main', kind: 'pause' })).toBe(true);
  await after.drained();
  expect(model.calls.at(-1).text).toMatch(/apples[^]*pears[^]*plums/);
});

test('storage migrate refuses a database that is in use, and changes nothing', async () => {
  const storage = await testStorage({ isBlank: true });
  await (await startTestGateway({ config: { storage } })).post('agent', { message: 'theirs' });
  const local = await startTestGateway({ storage: {} });
  const { runId } = (await local.post('agent', { message: 'ours', waitForCompletion: true })).body;
  await local.stop();

  local.home.configure({ storage });
  expect(await runCommand(local.home, ['storage', 'migrate'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already holds events'),
  });
  local.home.configure({ storage: { url: undefined } });
  expect((await (await local.restart()).getRun(runId)).status).toBe('ok');
});
