import { expect, test } from 'vitest';
import { MINUTE } from '../../src/domain/clock.ts';
import { startTestGateway } from '../support/gateway.ts';
import { startModel } from '../support/model.ts';

const outage = { status: 503, json: { error: { message: 'Down.' } } };
const labelOf = ({ prompt }) => /[AB]\d/.exec(prompt)[0];

async function failedOnce(gateway, runId) {
  await expect
    .poll(() => gateway.getRun(runId))
    .toMatchObject({ status: 'queued', error: expect.any(String) });
}

test('a slow, failing turn delays its own session and no other', async () => {
  const slow = Promise.withResolvers();
  const model = await startModel(() => (model.calls.length === 1 ? slow.promise : 'Done.'));
  const gateway = await startTestGateway({ model });
  const post = async (message) =>
    (await gateway.post('agent', { message, sessionKey: message[0] })).body.runId;

  const a1 = await post('A1');
  await expect.poll(() => model.calls.length).toBe(1);
  const a2 = await post('A2');
  await gateway.finished(await post('B1'));
  slow.resolve(outage);
  await failedOnce(gateway, a1);
  gateway.clock.skip(MINUTE);
  await gateway.finished(a2);

  expect(model.calls.map(labelOf)).toEqual(['A1', 'B1', 'A1', 'A2']);
});

test('a repeated id during a failure still gives one successful run', async () => {
  const model = await startModel(() => (model.calls.length === 1 ? outage : 'Done.'));
  const gateway = await startTestGateway({ model });
  const post = async () => (await gateway.post('agent', { message: 'A1' }, { 'idempotency-key': 'k' })).body;

  const { runId } = await post();
  await failedOnce(gateway, runId);
  expect(await post()).toMatchObject({ outcome: 'duplicate', runId });
  gateway.clock.skip(MINUTE);

  expect(await gateway.finished(runId)).toMatchObject({ status: 'ok', reply: 'Done.' });
  await gateway.drained();
  expect(model.calls).toHaveLength(2);
});

test('a bad key holds the runs, and fixing it releases them', async () => {
  const refusal = { status: 401, json: { error: { message: 'Incorrect API key test-model-key' } } };
  const model = await startModel(({ headers }) =>
    headers.authorization === 'Bearer a-good-key' ? 'Done.' : refusal,
  );
  const gateway = await startTestGateway({ model });
  const first = (await gateway.post('agent', { message: 'A1' })).body.runId;
  await failedOnce(gateway, first);
  const second = (await gateway.post('agent', { message: 'B1' })).body.runId;
  expect(await gateway.store.listHolds()).toMatchObject([{ gate: 'agent:main', kind: 'fault' }]);

  await gateway.reconfigure({ models: { providers: { local: { apiKey: 'a-good-key' } } } });
  for (const runId of [first, second]) expect((await gateway.finished(runId)).status).toBe('ok');
  expect(JSON.stringify(gateway.logs)).not.toContain('test-model-key');
});
