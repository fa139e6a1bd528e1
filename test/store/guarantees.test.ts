import { expect, test } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../src/domain/clock.ts';
import { openForWriting } from '../../src/store/sqlite/files.ts';
import { onPostgres, queryPostgres } from '../support/storage.ts';
import { failed, openTestStore } from '../support/store.ts';

test('the database itself refuses a second active run in a session, and a state that contradicts itself', async () => {
  const node = await openTestStore();
  await node.add('first', { key: 'a' });
  const second = await node.add('second', { key: 'a' });
  await node.claim();
  async function update(columns) {
    const statement = `UPDATE ${onPostgres ? 'hookgate.' : ''}runs SET ${columns} WHERE id = '${second}'`;
    if (onPostgres) return queryPostgres(node.storage.url, statement);
    const db = await openForWriting(node.home);
    try {
      return db.exec(statement);
    } finally {
      db.close();
    }
  }
  const running = `status = 'running', node = 'other', due_at = NULL`;
  await expect(update(`${running}, active = 1`)).rejects.toThrow(/unique/i);
  await expect(update(running)).rejects.toThrow(/begun_runs_are_active/);
  await expect(update(`status = 'ok', due_at = NULL`)).rejects.toThrow(/check/i);
});

test('a message that is too large to carry is left for its own attempt to read', async () => {
  const node = await openTestStore();
  await Promise.all([node.add('x'.repeat(3_000_000)), node.add('small')]);
  const request = { now: node.now, slots: { turns: 8, others: 0 }, served: [], holding: [] };
  const { runs } = await node.store.claimRuns({ ...request, rules: { limits: {}, configured: [] } });
  expect(runs).toMatchObject([
    { isWhole: false, parts: [] },
    { isWhole: true, parts: [{ text: 'small' }] },
  ]);
  expect((await node.store.readJournal({ runId: runs[0].id })).parts[0].text).toHaveLength(3_000_000);
});

test('after a crash, only the run that causes the next ones collects more strikes', async () => {
  const node = await openTestStore();
  for (const message of ['a', 'guilty', 'b', 'c']) await node.add(message);
  const strikes = {};
  for (let runs; (runs = await node.claim()).length > 0;) {
    expect(await node.claim(), 'no other suspect starts beside one').toEqual([]);
    for (const run of runs) strikes[run.message] = run.strikes;
    if (runs.some((run) => run.message === 'guilty' && run.strikes < 3)) node.forgetRunsInHand();
    else
      await Promise.all(
        runs.map((run) => node.finish(run, run.strikes === 3 ? failed('lasting') : undefined)),
      );
  }
  expect(strikes).toEqual({ a: 1, guilty: 3, b: 1, c: 1 });
});

test("an outsider's event withdraws no member's reply, and a member's withdraws an outsider's", async () => {
  const node = await openTestStore();
  const destinations = [{ kind: 'channel', channel: 'chat' }];
  const add = (from) =>
    node.add('1', { key: 'a', route: 'forge', mappingId: 'm', supersede: true, destinations, from });
  const statusOf = async (runId) => (await node.store.getRun({ runId })).deliveries[0].status;
  const member = await add('sender');
  await node.drain();
  const outsider = await add('outsider');
  await node.drain();
  expect([await statusOf(member), await statusOf(outsider)]).toEqual(['pending', 'pending']);
  await add('sender');
  expect([await statusOf(member), await statusOf(outsider)]).toEqual(['cancelled', 'cancelled']);
});

test("a run that is superseded between two attempts leaves its calls in the next one's history", async () => {
  const node = await openTestStore();
  const add = (message) => node.add(message, { key: 'a', mappingId: 'm', supersede: true });
  const runId = await add('1');
  const [run] = await node.claim();
  const step = { key: '1.1:call', type: 'call', name: 'refund', args: { charge: 'ch_\0' }, tries: 1 };
  await node.store.saveStep({ runId, attempt: 1, position: 0, step, now: node.now });
  await node.finish(run, failed('passing'));
  await add('2');
  const [{ conversation }] = await node.claim();
  const history = await node.store.readTranscript({ conversationId: conversation.id, maxTurns: 9 });
  expect(history).toMatchObject([{ runId, user: expect.stringContaining('refund {"charge"') }]);
});

test('supersede withdraws what an earlier run has left unsent, but not its callback', async () => {
  const node = await openTestStore();
  const destinations = [
    { kind: 'channel', channel: 'chat' },
    { kind: 'callback', url: 'https://example.com/' },
  ];
  const options = { mappingId: 'm', supersede: true, destinations };
  const [stale, other] = [
    await node.add('1', { key: 'a', ...options }),
    await node.add('1', { key: 'b', ...options }),
  ];
  await node.drain();
  await node.add('2', { key: 'a', ...options });

  const statuses = async (runId) =>
    (await node.store.getRun({ runId })).deliveries.map(({ status }) => status);
  expect([await statuses(stale), await statuses(other)]).toEqual([
    ['cancelled', 'pending'],
    ['pending', 'pending'],
  ]);
  const { deliveries } = await node.store.claimDeliveries({
    now: node.now,
    holding: [],
    slotsPerLane: 8,
    gaps: new Map(),
  });
  expect(deliveries.find(({ destination }) => destination.channel).run.id).toBe(other);
});

test.for([
  ['fails', { type: 'retry', at: 0, error: 'Down.' }, 'cancelled'],
  ['is cut off', undefined, 'cancelled'],
  ['arrives', { type: 'sent' }, 'sent'],
  ['arrives in part', { type: 'part' }, 'pending'],
])('a reply that is superseded while it is being sent, and then %s', async ([, ending, status]) => {
  const node = await openTestStore();
  const { store, now } = node;
  const destinations = [{ kind: 'channel', channel: 'chat' }];
  const options = { key: 'a', mappingId: 'm', supersede: true, destinations };
  const claimSends = () => store.claimDeliveries({ now, holding: [], slotsPerLane: 8, gaps: new Map() });
  const runId = await node.add('1', options);
  await node.drain();
  const [{ id, claim }] = (await claimSends()).deliveries;
  await node.add('2', options);

  await (ending ? store.finishDelivery({ outboxId: id, claim, ending, now }) : claimSends());
  expect((await store.getRun({ runId })).deliveries).toMatchObject([{ status }]);
});

test("a run's writes go out ahead of its reply, each with its data", async () => {
  const node = await openTestStore();
  const destination = { kind: 'channel', channel: 'chat' };
  await node.add('review', { destinations: [destination] });
  const writes = [{ destination, text: 'label', data: { name: 'bug' } }];
  await node.finish((await node.claim())[0], {
    type: 'ok',
    reply: { text: 'summary', disposition: 'visible', writes },
  });
  const { deliveries } = await node.store.claimDeliveries({
    now: node.now,
    holding: [],
    slotsPerLane: 8,
    gaps: new Map(),
  });
  expect(deliveries).toMatchObject([{ text: 'label', data: { name: 'bug' } }]);
});

test('an idle conversation is ended, unless its session has work', async () => {
  const node = await openTestStore();
  for (const key of ['idle', 'waiting']) await node.add('hello', { key });
  await node.drain();
  node.now += 91 * DAY;
  await node.add('recent', { key: 'recent' });
  await node.drain();
  await node.add('soon', { key: 'waiting', debounce: { quietMs: MINUTE, maxWaitMs: MINUTE, keep: 'all' } });
  const active = async (idleCutoff) => {
    const request = { now: node.now, cutoff: node.now - 7 * DAY, idleCutoff };
    for (let cursor; (cursor = await node.store.prune({ ...request, cursor })););
    return (await node.store.listConversations({ disposable: false, limit: 10 })).items
      .map(({ key }) => key)
      .toSorted();
  };
  expect(await active(undefined)).toEqual(['idle', 'recent', 'waiting']);
  expect(await active(node.now - 90 * DAY)).toEqual(['recent', 'waiting']);
});

test("a search by the sender's id finds every match at once, however old", async () => {
  const node = await openTestStore();
  const withId = (deliveryId) => {
    node.now += SECOND;
    return node.accept([], {
      outcome: 'filtered',
      request: { caller: { kind: 'token' }, headers: {}, query: {}, deliveryId },
    });
  };
  await Promise.all(
    ['wanted', ...Array.from({ length: 1100 }, (_, index) => `other ${index}`), 'wanted'].map(withId),
  );
  const page = await node.store.listEvents({ deliveryId: 'wanted', route: 'agent', limit: 50 });
  expect([page.items.length, page.next]).toEqual([2, undefined]);
});
