import { expect } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/domain/clock.ts';
import { isFinished } from '../../src/domain/run.ts';
import { failed } from '../support/store.ts';
import { among, createOutboxWorld, takeFrom } from './outbox-world.ts';

const LIMIT = { runsPerHour: 4, concurrency: 2 };
const DEBOUNCE = { quietMs: 10 * SECOND, maxWaitMs: MINUTE, keep: 'all' };
const CALL = { key: 'call', tool: 'refund', args: { amount: 1 } };

function addOutcome(record, outcome) {
  (record.steps ??= []).push({ ...CALL, type: 'decision', ...outcome });
  record.isAsking = false;
  record.notBefore = undefined;
}

/**
 * Plays moves on a store's nodes, and checks the gateway's promises against its own record of what it did. Its
 * routes, mappings, agent and sessions carry its name, so that many worlds can use one store in turn.
 */
export function createWorld(nodes, name, hasBudget) {
  const [{ store }] = nodes;
  const route = `route-${name}`;
  const agentId = `agent-${name}`;
  const channel = `chat-${name}`;
  const outbox = createOutboxWorld(nodes, channel);
  const mappings = ['plain', 'merging', 'superseding'].map((kind) => `${kind}-${name}`);
  const [plain, merging, superseding] = mappings;
  /** In order of arrival: { id, key, mappingId, from, to, parts, attempts, successes, notBefore, doomed }. */
  const runs = [];
  const events = [];
  const inHand = [];
  const suspended = [];
  const firstStarts = [];
  const paused = new Set();
  const removed = new Set();
  let stored = new Map();
  let limit = hasBudget ? LIMIT : undefined;

  const now = () => nodes[0].now;
  const advance = (ms) => nodes.forEach((node) => (node.now += ms));
  const recordOf = ({ id }) => runs.find((run) => run.id === id);
  const isOpen = ({ id }) => !isFinished(stored.get(id).status);

  function configure() {
    const configured = mappings.filter((id) => !removed.has(id)).map((id) => `mapping:${id}`);
    for (const node of nodes) node.configured = [`route:${route}`, ...configured];
  }
  configure();

  async function arrive(mappingId, choice) {
    const node = among(nodes, choice);
    const key = `${name}-${choice % 3}`;
    const part = { text: `event ${events.length}`, trusted: choice % 5 === 0 || undefined };
    const from = mappingId === plain && choice % 4 > 0 ? 'outsider' : 'sender';
    // Sessions share a place, and the events of a group all name the same.
    const to = mappingId === merging || choice < 40 ? 'team' : `place-${choice % 2}`;
    const work = node.run(part.text, {
      key,
      agentId,
      route,
      mappingId,
      from,
      trusted: part.trusted,
      destinations: [{ kind: 'channel', channel, to }],
      debounce: mappingId === merging ? DEBOUNCE : undefined,
      supersede: mappingId === superseding,
    });
    const dedupe = { keys: [`${name} ${events.length}`], ttlMs: 1000 * DAY };
    const earlier = runs.filter((run) => run.key === key && isOpen(run));
    // Every node gets the event at once, as when a sender retries through a balancer.
    const receipts = await Promise.all(nodes.map((each) => each.accept([work], { dedupe })));
    expect(receipts.filter(({ outcome }) => outcome === 'accepted')).toHaveLength(1);
    expect(new Set(receipts.map((receipt) => receipt.runs[0].id)).size).toBe(1);

    const [{ id }] = receipts[0].runs;
    events.push({ work, dedupe, id });
    const last = earlier.at(-1);
    const joins = mappingId === merging && last?.mappingId === merging && last.attempts === 0;
    expect(id).toBe(joins ? last.id : work.id);
    if (joins) last.parts.push(part);
    else runs.push({ id, key, mappingId, from, to, parts: [part], attempts: 0, successes: 0, since: now() });
    const record = recordOf({ id });
    if (work.debounce)
      record.notBefore = Math.min(now() + DEBOUNCE.quietMs, record.since + DEBOUNCE.maxWaitMs);
    if (!work.supersede) return;
    for (const run of runs.filter((other) => other !== record && other.key === key)) {
      if (run.mappingId !== superseding) continue;
      run.doomed ||= isOpen(run);
      outbox.withdraw(run);
    }
  }

  function expectMayStart(run) {
    const record = recordOf(run);
    const others = runs.filter((other) => other !== record && other.key === record.key && isOpen(other));
    const ahead = others.filter((other) => runs.indexOf(other) < runs.indexOf(record));
    const begun = others.filter((other) => other.hasBegun);
    expect(begun, 'two turns of a session overlap').toEqual([]);
    if (!record.hasBegun) expect(ahead, 'a run overtook an earlier one').toEqual([]);
    expect(inHand.filter((held) => held.run.session.key === record.key)).toEqual([]);
    expect([...paused, ...removed], 'a held run started').not.toContain(record.mappingId);
    expect(record.doomed ?? false, 'a cancelled run started').toBe(false);
    expect(now(), 'a run started before its time').toBeGreaterThanOrEqual(record.notBefore ?? 0);
    expect(inHand.length, 'too many ran at once').toBeLessThan(limit?.concurrency ?? Infinity);
    expect(run.parts, 'each message keeps its place and its trust').toEqual(record.parts);
    if (record.isAsking) addOutcome(record, { status: 'expired' });
    expect(run.steps, 'what was decided is kept').toEqual(record.steps ?? []);
    expect(run.attempt).toBe(++record.attempts);
    record.hasBegun = true;
    if (run.attempt > 1) return;
    firstStarts.push({ at: now(), from: record.from });
    const budget = limit?.runsPerHour ?? Infinity;
    const recent = firstStarts.filter(({ at }) => at > now() - HOUR);
    expect(recent.length, 'the budget was overrun').toBeLessThanOrEqual(budget);
    if (record.from !== 'outsider') return;
    const outsiders = recent.filter(({ from }) => from === 'outsider');
    expect(outsiders.length, 'outsiders took more than half').toBeLessThanOrEqual(budget / 2);
  }

  /** The node that had the attempt before may only have been frozen, and can thaw at any time. */
  async function expectFenced({ id, attempt, steps }) {
    const stale = { runId: id, attempt: attempt - 1, now: now() };
    const answers = await Promise.all([
      store.saveStep({ ...stale, position: steps.length, step: 'late' }),
      store.finishRun({ ...stale, ending: failed('lasting'), record: {} }),
    ]);
    expect(answers, 'an earlier attempt committed').toEqual([false, undefined]);
  }

  async function claim(choice) {
    const limits = limit ? { [`route:${route}`]: limit } : {};
    const claims = await Promise.all(nodes.map((node) => node.claim({ turns: 1 + (choice % 3), limits })));
    // A claim may also have ended a cancelled run that was cut off.
    await read();
    for (const [index, claimed] of claims.entries()) {
      for (const run of claimed) {
        expectMayStart(run);
        if (run.attempt > 1) await expectFenced(run);
        inHand.push({ node: nodes[index], run });
      }
    }
  }

  async function end(choice, ending) {
    const { node, run } = takeFrom(inHand, choice) ?? {};
    if (!run) return;
    expect(await node.finish(run, ending)).toBe(true);
    expect(await node.finish(run), 'an attempt ended twice').toBe(false);
    const record = recordOf(run);
    if (!ending && !record.doomed) {
      record.successes++;
      outbox.queue(record);
    }
    const kind = ending?.fault?.kind;
    if (kind === 'lasting') expect(await node.statusOf(run.id)).toBe(record.doomed ? 'cancelled' : 'error');
    record.notBefore = kind === 'passing' || kind === 'attempt' ? now() + SECOND : undefined;
    if (ending?.type !== 'suspended' || record.doomed) return;
    const [approval] = (await store.listApprovals({ runId: run.id, limit: 1, now: now() })).items;
    record.isAsking = true;
    record.notBefore = approval.expiresAt ?? Infinity;
    suspended.push({ run, approval });
  }

  const moves = {
    ...outbox.moves,
    arrive: (choice) => arrive(plain, choice),
    merge: (choice) => arrive(merging, choice),
    supersede: (choice) => arrive(superseding, choice),
    async redeliver(choice) {
      const { work, dedupe, id } = among(events, choice) ?? {};
      if (!work) return;
      const receipt = await among(nodes, choice).accept([work], { dedupe });
      expect(receipt).toMatchObject({ outcome: 'duplicate', runs: [{ id }] });
    },
    claim,
    async step(choice) {
      const { node, run } = among(inHand, choice) ?? {};
      if (!run) return;
      const steps = (recordOf(run).steps ??= []);
      const { id: runId, attempt } = run;
      const request = { runId, attempt, position: steps.length, step: choice, now: now() };
      // The second is a commit that is asked for again, because its answer was lost.
      for (let times = 0; times < 2; times++) expect(await node.store.saveStep(request)).toBe(true);
      steps.push(choice);
    },
    succeed: (choice) => end(choice),
    fail: (choice) => end(choice, failed(among(['passing', 'attempt', 'agent', 'lasting'], choice))),
    suspend(choice) {
      const expiresAt = choice % 2 ? now() + HOUR : undefined;
      return end(choice, {
        type: 'suspended',
        request: { ...CALL, kind: 'call', reason: 'Why.', expiresAt },
      });
    },
    async resume(choice) {
      const { run, approval } = takeFrom(suspended, choice) ?? {};
      if (!run) return;
      const record = recordOf(run);
      const isOpenStill = stored.get(run.id).status === 'suspended' && record.attempts === run.attempt;
      const isWaiting = isOpenStill && now() < (approval.expiresAt ?? Infinity);
      const request = { id: approval.id, decision: { status: 'approved', by: 'operator' }, now: now() };
      const decisions = await Promise.all(
        [...nodes, nodes[0]].map((node) => node.store.decideApproval(request)),
      );
      expect(decisions.filter(Boolean), 'only one decision counts').toHaveLength(Number(isWaiting));
      if (isWaiting) addOutcome(record, request.decision);
    },
    async cancel(choice) {
      const run = among(runs, choice);
      if (!run) return;
      const isTooLate = ['ok', 'cancelled'].includes(stored.get(run.id).status);
      expect(await store.cancelRuns({ runIds: [run.id], now: now() })).toEqual(isTooLate ? [] : [run.id]);
      run.doomed ||= !isTooLate;
    },
    async retry(choice) {
      const deadLetters = runs.filter(({ id }) => stored.get(id).status === 'error');
      const dead = among(deadLetters, choice);
      if (!dead) return;
      expect(await store.retryRuns({ runIds: [dead.id], now: now() })).toEqual([dead.id]);
      dead.notBefore = undefined;
    },
    async crash(choice) {
      const node = among(inHand, choice)?.node ?? among(nodes, choice);
      const lost = inHand.filter((held) => held.node === node);
      inHand.splice(0, Infinity, ...inHand.filter((held) => held.node !== node));
      node.forgetRunsInHand();
      await node.claim({ turns: 0 });
      for (const { run } of lost) expect(await node.finish(run), 'a lost attempt committed').toBe(false);
      await outbox.crash(node);
    },
    async pause(choice) {
      const id = among(mappings, choice);
      const hold = { gate: `mapping:${id}`, kind: 'pause', now: now() };
      if (paused.delete(id)) return expect(await store.liftHold(hold)).toBe(true);
      paused.add(id);
      expect(await store.addHold(hold)).toBe(true);
    },
    editConfig(choice) {
      const id = among(mappings, choice);
      if (choice % 2) limit = limit ? undefined : LIMIT;
      else if (!removed.delete(id)) removed.add(id);
      configure();
    },
    wait: (choice) => advance(among([SECOND, 20 * SECOND, 10 * MINUTE, 2 * HOUR], choice)),
  };

  async function read() {
    const { items } = await store.listRuns({ limit: 200, route });
    stored = new Map(items.map((run) => [run.id, run]));
    for (const run of runs) run.hasBegun &&= isOpen(run);
  }

  async function check() {
    await Promise.all([read(), outbox.check()]);
    expect([...stored.keys()].toReversed(), 'every accepted event is on disk').toEqual(
      runs.map(({ id }) => id),
    );
    const count = (test) => [...stored.values()].filter(({ status }) => test(status)).length;
    const lanes = (await store.countLanes()).filter(({ lane }) => lane.includes(`"${route}"`));
    const total = (gauge) => lanes.reduce((sum, lane) => sum + lane[gauge], 0);
    expect([total('open'), total('suspended'), total('dead')]).toEqual([
      count((status) => !isFinished(status)),
      count((status) => status === 'suspended'),
      count((status) => status === 'error'),
    ]);
    const { items: pending } = await store.listApprovals({ status: 'pending', limit: 200, now: now() });
    for (const { id, successes, doomed } of runs) {
      const { status } = stored.get(id);
      expect(successes, 'ok means ok, and only once').toBe(Number(status === 'ok'));
      expect(pending.filter(({ runId }) => runId === id)).toHaveLength(Number(status === 'suspended'));
      expect(status === 'running').toBe(inHand.some(({ run }) => run.id === id));
      expect(status === 'cancelled').toBe(Boolean(doomed) && status !== 'running');
    }
  }

  return {
    async play(move, choice) {
      await moves[move](choice);
      await check();
    },
    /** Lifts every hold. All work must then finish, and each success must have queued exactly one reply. */
    async settle() {
      for (const id of paused) await moves.pause(mappings.indexOf(id));
      removed.clear();
      limit = undefined;
      configure();
      for (let rounds = 0; runs.some(isOpen); rounds++) {
        expect(rounds, 'work was left behind').toBeLessThan(runs.length + 5);
        while (suspended.length > 0) await moves.resume(0);
        advance(HOUR);
        await claim(2);
        while (inHand.length > 0) await end(0);
        await check();
      }
      await outbox.settle(advance);
    },
  };
}
