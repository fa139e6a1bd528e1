import { expect, test } from 'vitest';
import { MINUTE } from '../../src/domain/clock.ts';
import { ask, list, refusedByModel } from '../operations/fixtures.ts';
import { startTestGateway } from '../support/gateway.ts';
import { completion, startModel } from '../support/model.ts';

const forbidden = { status: 403, json: { error: { message: 'Forbidden.' } } };
const refusedKey = { ...forbidden, status: 401 };
const cutOff = { json: completion({ content: 'Hm' }) };
cutOff.json.choices[0].finish_reason = 'length';
const begin = async (gateway, message, more) =>
  (await gateway.post('agent', { message, ...more })).body.runId;
const holdKinds = async (gateway) => (await ask(gateway, 'status')).holds.map(({ kind }) => kind).toSorted();

const failingOnPoison = async (answer) =>
  startTestGateway({
    model: await startModel(({ prompt }) => (prompt.includes('poison') ? answer : 'Done.')),
  });

test.each([403, 404])(
  'one message that gets %i becomes a dead letter, even if all runs share its session',
  async (status) => {
    const gateway = await failingOnPoison({ ...forbidden, status });
    const poison = await begin(gateway, 'poison', { sessionKey: 'a' });
    expect((await gateway.finished(await begin(gateway, 'healthy', { sessionKey: 'a' }))).status).toBe('ok');
    expect(await gateway.getRun(poison)).toMatchObject({ status: 'error', code: `http_${status}` });
  },
);

test.each([
  ['the test question is cut off', () => cutOff],
  ['it is a fallback that turns it away', ({ json }) => (json.model === 'test' ? refusedKey : 'OK')],
])('one message that gets 403 becomes a dead letter, even if %s', async (_, otherwise) => {
  const model = await startModel((call) => {
    const usual = otherwise(call);
    return usual !== refusedKey && call.prompt.includes('poison') ? forbidden : usual;
  });
  const config = { agents: { defaults: { fallbacks: ['local/spare'] } } };
  const gateway = await startTestGateway({ model, config });
  const runId = await begin(gateway, 'poison');
  await expect.poll(() => gateway.getRun(runId)).toMatchObject({ status: 'error', code: 'http_403' });
});

test("one message that fails as if by the agent's fault holds the others only briefly", async () => {
  const gateway = await failingOnPoison({ ...forbidden, status: 402 });
  const poison = await begin(gateway, 'poison');
  await expect.poll(() => holdKinds(gateway)).toEqual(['fault']);
  const healthy = await begin(gateway, 'healthy');
  const statuses = async () => {
    gateway.clock.skip(MINUTE);
    return [(await gateway.getRun(poison)).status, (await gateway.getRun(healthy)).status];
  };
  await expect.poll(statuses).toEqual(['error', 'ok']);
  expect(await holdKinds(gateway)).toEqual([]);
});

test('resuming lifts the one hold that it names', async () => {
  const gateway = await startTestGateway({ model: await startModel(() => forbidden) });
  await begin(gateway, 'hello');
  await expect.poll(() => holdKinds(gateway)).toEqual(['fault']);
  await ask(gateway, 'pause', { agent: 'main' });
  expect((await gateway.admin('/api/resume', { agent: 'main' })).body).toMatchObject({ code: 'wrong_state' });
  await ask(gateway, 'resume', { agent: 'main', kind: 'fault' });
  expect(await holdKinds(gateway)).toContain('pause');
});

test('dismissing a dead letter that has been retried leaves its turn alone', async () => {
  const reply = Promise.withResolvers();
  const model = await startModel(() => (model.calls.length === 1 ? refusedByModel : reply.promise));
  const gateway = await startTestGateway({ model });
  const runId = await begin(gateway, 'hello');
  await gateway.finished(runId);
  await ask(gateway, `runs/${runId}/retry`, {});
  expect((await gateway.admin(`/api/runs/${runId}/cancel`, { only: 'dead' })).status).toBe(409);
  reply.resolve('Done.');
  expect((await gateway.finished(runId)).status).toBe('ok');
});

test('a second reset of one conversation does not end the next', async () => {
  const gateway = await startTestGateway();
  await gateway.finished(await begin(gateway, 'first', { sessionKey: 'a' }));
  const [{ id }] = await list(gateway, 'sessions');
  const queued = (count) => expect.poll(() => list(gateway, 'runs?status=queued')).toHaveLength(count);
  await ask(gateway, 'pause', { route: 'internal' });

  const resets = [ask(gateway, `sessions/${id}/reset`, {})];
  await queued(1);
  await begin(gateway, 'between', { sessionKey: 'a' });
  resets.push(ask(gateway, `sessions/${id}/reset`, {}));
  await queued(3);
  await ask(gateway, 'resume', { route: 'internal' });
  await Promise.all(resets);
  await gateway.drained();
  expect(await list(gateway, 'sessions')).toMatchObject([{ state: 'active', turns: 1 }]);
});
