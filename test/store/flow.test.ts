import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/domain/clock.ts';
import { failed, openTestStore } from '../support/store.ts';

const addMany = (node, count, options) =>
  Promise.all(Array.from({ length: count }, (_, index) => node.add(`${options.route} ${index}`, options)));

test('routes take turns', async () => {
  const node = await openTestStore();
  await addMany(node, 50, { route: 'storm' });
  const [busy] = await node.claim({ turns: 4 });
  await addMany(node, 2, { route: 'quiet' });
  await node.finish(busy);

  expect(await node.claimMessages({ turns: 1 })).toEqual(['quiet 0']);
  expect(await node.claimMessages({ turns: 2 })).toEqual(['quiet 1', 'storm 4']);
});

test('a notification needs no free turn', async () => {
  const node = await openTestStore();
  await node.add('turn');
  await node.add('alert', { kind: 'notify' });
  expect(await node.claimMessages({ turns: 0 })).toEqual(['alert']);
});

describe('limits', () => {
  test('a budget of runs holds the rest until the hour has passed', async () => {
    const node = await openTestStore();
    const limits = { 'mapping:m': { runsPerHour: 3 } };
    await addMany(node, 5, { route: 'r', mappingId: 'm' });
    expect(await node.drain({ limits })).toHaveLength(3);
    node.now += HOUR - SECOND;
    expect(await node.drain({ limits })).toHaveLength(0);
    node.now += 2 * MINUTE;
    expect(await node.drain({ limits })).toHaveLength(2);
  });

  test('a retry waits behind neither the budget nor the backlog', async () => {
    const node = await openTestStore();
    const limits = { 'route:r': { runsPerHour: 1 } };
    await addMany(node, 20, { route: 'r' });
    const retry = failed('passing');
    await node.finish((await node.claim({ limits }))[0], retry);
    node.now += SECOND;
    expect(await node.drain({ limits })).toEqual(['r 0']);
  });

  test('a run counts once, however many attempts it takes', async () => {
    const node = await openTestStore();
    const limits = { 'route:r': { runsPerHour: 2 } };
    await node.add('retried', { route: 'r' });
    await node.finish((await node.claim({ limits }))[0], { type: 'interrupted' });
    await node.drain({ limits });
    await addMany(node, 2, { route: 'r' });
    expect(await node.drain({ limits })).toEqual(['r 0']);
  });

  test('a mapping that is renamed and named back keeps what it spent under both ids', async () => {
    const node = await openTestStore();
    const limits = { 'mapping:r': { runsPerHour: 3 }, 'mapping:s': { runsPerHour: 3 } };
    node.configured = Object.keys(limits);
    for (const [from, to] of ['rs', 'sr']) {
      await node.add('spent', { mappingId: from });
      await node.drain({ limits });
      await node.store.adoptConfig({ configured: [], renamings: [{ from, to }], now: node.now });
    }
    await addMany(node, 2, { mappingId: 'r' });
    expect(await node.drain({ limits })).toHaveLength(1);
  });

  test('a budget of tokens holds an agent for the day', async () => {
    const node = await openTestStore();
    const limits = { 'agent:main': { tokensPerDay: 100 } };
    await node.add('costly');
    await node.finish((await node.claim({ limits }))[0], undefined, { inputTokens: 60, outputTokens: 40 });
    await node.add('held');
    await node.add('other agent', { agentId: 'other' });
    expect(await node.drain({ limits })).toEqual(['other agent']);
    node.now += DAY + MINUTE;
    expect(await node.drain({ limits })).toEqual(['held']);
  });

  test('concurrency counts the runs that are already going', async () => {
    const node = await openTestStore();
    const limits = { 'route:r': { concurrency: 2 } };
    await addMany(node, 5, { route: 'r' });
    const [first] = await node.claim({ limits });
    expect(await node.claim({ limits })).toEqual([]);
    await node.finish(first);
    expect(await node.claimMessages({ limits })).toEqual(['r 2']);
  });
});

describe('holds', () => {
  test('a pause holds runs and drops none', async () => {
    const node = await openTestStore();
    await node.store.addHold({ gate: 'route:r', kind: 'pause', now: node.now });
    await addMany(node, 2, { route: 'r' });
    expect(await node.drain()).toEqual([]);
    expect(await node.store.liftHold({ gate: 'route:r', kind: 'pause' })).toBe(true);
    expect(await node.drain()).toEqual(['r 0', 'r 1']);
  });

  test('a mapping that was released, and has come back, is held when it is removed again', async () => {
    const node = await openTestStore();
    await node.store.addHold({ gate: 'mapping:gone', kind: 'release', now: node.now });
    await node.add('released', { mappingId: 'gone' });
    expect(await node.drain()).toEqual(['released']);
    await node.store.adoptConfig({ configured: ['mapping:gone'], renamings: [], now: node.now });
    await node.add('held', { mappingId: 'gone' });
    expect(await node.drain()).toEqual([]);
  });

  test('a faulty agent gets one run at a time, until one succeeds', async () => {
    const node = await openTestStore();
    const hold = failed('agent', 'Bad key.');
    await addMany(node, 3, { route: 'r' });
    await node.finish((await node.claim({ turns: 1 }))[0], hold);
    expect(await node.claim()).toEqual([]);

    node.now += MINUTE;
    const probes = await node.claim();
    expect([probes.length, await node.claim()]).toEqual([1, []]);
    await node.finish(probes[0], hold);
    expect(await node.store.listHolds()).toMatchObject([{ gate: 'agent:main', reason: 'Bad key.' }]);

    await node.store.adoptConfig({ configured: [], renamings: [], now: 0 });
    expect(await node.drain()).toHaveLength(3);
    expect(await node.store.listHolds()).toEqual([]);
  });
});

describe('debounce', () => {
  const grouped = (keep) => ({ key: 'a', debounce: { quietMs: 10 * SECOND, maxWaitMs: 25 * SECOND, keep } });

  test.for([
    ['all', '1\n\n---\n\n2'],
    ['last', '2'],
  ])('keep %s runs once, after the quiet time', async ([keep, message]) => {
    const node = await openTestStore();
    const first = await node.add('1', grouped(keep));
    node.now += 9 * SECOND;
    expect(await node.add('2', grouped(keep))).toBe(first);
    node.now += 9 * SECOND;
    expect(await node.drain()).toEqual([]);
    node.now += SECOND;
    expect(await node.drain()).toEqual([message]);
  });

  test('a group replies where its latest event asks', async () => {
    const node = await openTestStore();
    const to = (name) => ({
      ...grouped('all'),
      destinations: [{ kind: 'channel', channel: 'chat', to: name }],
    });
    const [runId] = await Promise.all([node.add('1', to('first')), node.add('2', to('latest'))]);
    node.now += MINUTE;
    await node.drain();
    expect((await node.store.getRun({ runId })).deliveries).toMatchObject([{ to: 'latest' }]);
  });

  test('a group never overtakes a run that came after it', async () => {
    const node = await openTestStore();
    await Promise.all([
      node.add('1', grouped('all')),
      node.add('2', { key: 'a' }),
      node.add('3', grouped('all')),
    ]);
    node.now += MINUTE;
    expect(await node.drain()).toEqual(['1', '2', '3']);
  });
});
