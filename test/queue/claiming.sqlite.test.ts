import { setImmediate as nextPass } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SECOND } from '../../src/domain/clock.ts';
import { startClaiming } from '../../src/queue/claiming.ts';
import { startTestGateway } from '../support/gateway.ts';
import { startModel } from '../support/model.ts';

/** The test answers each claim, and no timer makes one. `count` lets any claim that is due be made first. */
async function startByHand() {
  const claims = [];
  const claim = () => claims[claims.push(Promise.withResolvers()) - 1].promise;
  const claiming = startClaiming({ now: Date.now, after: () => () => {} }, claim, {
    gathers: true,
    onError: () => 0,
  });
  const answer = (outcome) => claims.at(-1).resolve({ slots: [], hasMore: false, waitMs: 0, ...outcome });
  onTestFinished(() => (answer(), claiming.stop()));
  const count = async () => (await nextPass(), await nextPass(), claims.length);
  await count();
  return { ...claiming, answer, count };
}

test('a free slot causes a claim only if a run may be waiting', async () => {
  const { answer, count, noteRoom, noteWork } = await startByHand();
  answer({ slots: [Promise.resolve()] });
  expect(await count()).toBe(1);
  noteWork(false);
  expect(await count()).toBe(1);
  noteRoom();
  noteRoom();
  expect(await count()).toBe(2);
  answer();
  expect(await count()).toBe(2);
});

test('work or a slot that appears during a claim is not lost', async () => {
  const { answer, count, noteRoom, noteWork } = await startByHand();
  noteWork(false);
  answer();
  expect(await count()).toBe(1);
  noteRoom();
  expect(await count()).toBe(2);

  answer();
  await count();
  noteWork(true);
  expect(await count()).toBe(3);
  answer();
  expect(await count()).toBe(3);
});

test('a turn that never ends does not keep the other slots waiting', async () => {
  const { answer, count } = await startByHand();
  answer({ slots: [Promise.resolve()], hasMore: true });
  expect(await count()).toBe(2);
  answer({ slots: [Promise.resolve(), new Promise(() => {})], hasMore: true });
  await expect.poll(count).toBe(3);
});

test('a waiting caller is told by the attempt what a later one is told by the store', async () => {
  const gateway = await startTestGateway({ model: await startModel(() => '{"priority":"low"}') });
  const reads = vi.spyOn(gateway.store, 'getRun');
  const request = { message: 'Classify.', output: { schema: { type: 'object' } }, waitForCompletion: true };
  const headers = { 'idempotency-key': 'once' };
  const first = await gateway.post('agent', request, headers);
  expect(first.body.completion).toMatchObject({ status: 'ok', output: { priority: 'low' } });
  const readsBefore = reads.mock.calls.length;
  const repeated = await gateway.post('agent', request, headers);
  expect(reads.mock.calls.length).toBeGreaterThan(readsBefore);
  expect(repeated.body.completion).toEqual(first.body.completion);
});

test('a run that is cancelled in the commit that starts it never reaches the model', async () => {
  const model = await startModel();
  const { store, clock, ...gateway } = await startTestGateway({ model });
  const pause = { gate: 'agent:main', kind: 'pause', now: clock.now() };
  await store.addHold(pause);
  const { runId } = (await gateway.post('agent', { message: 'Stale.' })).body;

  const { claimRuns } = store;
  vi.spyOn(store, 'claimRuns').mockImplementationOnce((request) => {
    void store.liftHold(pause);
    const claim = claimRuns(request);
    void store.cancelRuns({ runIds: [runId], now: clock.now() });
    return claim;
  });
  clock.skip(SECOND);

  expect((await gateway.finished(runId)).status).toBe('cancelled');
  expect((await gateway.admin(`/api/runs/${runId}`)).body.attempts).toBe(1);
  expect(model.calls).toEqual([]);
});
