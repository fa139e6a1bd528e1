import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../src/domain/clock.ts';
import { callback, chat, createSession, failed, record, reply } from './session.ts';

test('only the current run starts, and only once it is due', () => {
  const session = createSession();
  const [first, second] = [session.arrive('1'), session.arrive('2')];
  expect(session.start(second)).toBeUndefined();
  const { dueAt } = session.attempt(first, failed('passing'));
  expect(session.start(first)).toBeUndefined();
  session.now = dueAt;
  expect(session.start(first)).toMatchObject({ status: 'running', attempts: 2 });
  expect(session.start(first)).toBeUndefined();
});

describe('failing', () => {
  test('a passing fault that lasts a day ends in a dead letter, and the operator is told', () => {
    const session = createSession();
    const id = session.arrive('1');
    const ending = { ...failed('passing'), operator: chat };
    while (session.attempt(id, ending).status === 'queued') session.now = session.run(id).dueAt;
    expect(session.now - 1000).toBeGreaterThanOrEqual(DAY);
    expect(session.now - 1000).toBeLessThan(DAY + 5 * MINUTE);
    expect(session.sent()).toMatchObject([{ notice: true, text: expect.stringContaining('No.') }]);
  });

  test.each([
    [0, [1, 2, 4, 8, 16, 32, 64, 128, 150, 150]],
    [1, [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]],
  ])('with a jitter of %i, the waits double from a second or two up to five minutes', (jitter, seconds) => {
    const session = createSession();
    const id = session.arrive('1');
    for (const expected of seconds) {
      const { dueAt } = session.attempt(id, { ...failed('passing'), jitter });
      expect(dueAt - session.now).toBe(expected * SECOND);
      session.now = dueAt;
    }
  });

  test('a wait obeys Retry-After, and is no longer for attempts that did not fail', () => {
    const session = createSession();
    const id = session.arrive('1');
    for (let times = 0; times < 9; times++) {
      session.attempt(id, { type: 'suspended', request: { key: 'a', kind: 'call', expiresAt: session.now } });
    }
    const ending = { ...failed('passing'), jitter: 0 };
    session.now += SECOND;
    expect(session.attempt(id, ending).dueAt).toBe(session.now + SECOND);
    session.now += SECOND;
    const asked = { ...ending, fault: { ...ending.fault, retryAfterMs: 20 * MINUTE } };
    expect(session.attempt(id, asked).dueAt).toBe(session.now + 20 * MINUTE);
  });

  test('time for which a run was held is not time spent failing', () => {
    const session = createSession();
    const id = session.arrive('1');
    session.attempt(id, failed('passing'));
    session.now += 25 * HOUR;
    expect(session.attempt(id, failed('passing')).status).toBe('queued');
  });

  test('a fault of the agent holds it, until the run fails so while another has succeeded', () => {
    const session = createSession();
    const id = session.arrive('1');
    session.agentIs({ recoveredAt: session.now - 1 });
    for (let times = 0; times < 5; times++)
      expect(session.attempt(id, failed('agent')).status).toBe('queued');
    session.agentIs({ recoveredAt: ++session.now });
    session.effects = [];
    expect(session.attempt(id, failed('agent')).status).toBe('error');
    expect(session.effects.map(({ type }) => type)).not.toContain('agent-fault');
  });

  test('neither strikes nor a fault of the agent from before an approval count after it', () => {
    const session = createSession();
    const id = session.arrive('1');
    session.now = session.attempt(id, failed('attempt')).dueAt;
    session.attempt(id, failed('agent'));
    session.agentIs({ recoveredAt: ++session.now });
    session.attempt(id, { type: 'suspended', request: { key: 'a', kind: 'call', expiresAt: session.now } });
    expect(session.attempt(id, failed('agent'))).toMatchObject({ status: 'queued', strikes: 0 });
  });

  test('a dead letter that is retried has three strikes again', () => {
    const session = createSession();
    const id = session.arrive('1');
    const strike = () => ((session.now += MINUTE), session.attempt(id, failed('attempt')).status);
    for (let rounds = 0; rounds < 2; rounds++) {
      expect([strike(), strike(), strike()]).toEqual(['queued', 'queued', 'error']);
      session.apply(id, { type: 'retry' });
    }
  });

  test('a turn that began before the fault does not end it', () => {
    const session = createSession();
    const [early, probe] = [session.arrive('1'), session.arrive('2')];
    const recoveries = () => session.effects.filter(({ type }) => type === 'agent-recovered');
    session.start(early);
    session.agentIs({ faultSince: ++session.now });
    session.finish(early, { type: 'ok', reply });
    expect(recoveries()).toEqual([]);
    session.attempt(probe, { type: 'ok', reply });
    expect(recoveries()).toHaveLength(1);
  });
});

describe('cancelling', () => {
  test('beats a success, so only the callback hears of the run', () => {
    const session = createSession();
    const id = session.arrive('1', { spec: { destinations: [chat, callback], wakeMode: 'now' } });
    session.start(id);
    session.apply(id, { type: 'cancel' });
    const writes = [{ destination: chat, text: 'A label' }];
    expect(session.finish(id, { type: 'ok', reply: { ...reply, writes } })).toMatchObject({
      status: 'cancelled',
      usage: record.usage,
    });
    expect(session.sent()).toEqual([{ destination: callback, text: '' }]);
    expect(session.effects.filter(({ type }) => type === 'exchange' || type === 'pass-on')).toEqual([]);
  });

  test('a dismissal does not reach a dead letter that has been retried', () => {
    const session = createSession();
    const id = session.arrive('1');
    session.attempt(id, failed('lasting'));
    session.apply(id, { type: 'retry' });
    expect(session.apply(id, { type: 'cancel', from: ['error'] })).toBeUndefined();
  });
});

test('a suspended run starts again when a person decides or its request expires, and not before', () => {
  const session = createSession();
  const id = session.arrive('1');
  const suspended = (expiresAt) => ({ type: 'suspended', request: { key: 'a', kind: 'call', expiresAt } });
  session.attempt(id, suspended(session.now + HOUR));
  expect(session.start(id)).toBeUndefined();
  session.now += HOUR;
  session.attempt(id, suspended());
  session.now += 100 * DAY;
  expect(session.start(id)).toBeUndefined();

  const [expired, pending] = session.effects.filter(({ type }) => type === 'open-approval');
  const decide = (approval) =>
    session.apply(id, { type: 'decide', approvalId: approval.id, decision: { status: 'approved' } });
  expect(decide(expired)).toBeUndefined();
  expect(decide(pending)).toMatchObject({ status: 'queued', steps: 2 });
  expect(decide(pending)).toBeUndefined();
  expect(session.attempt(id, { type: 'ok', reply })).toMatchObject({ status: 'ok', strikes: 0 });
});

describe('merging', () => {
  const grouped = (keep, more) => ({
    debounce: { quietMs: 30 * SECOND, maxWaitMs: MINUTE, keep, maxCharacters: 10_000 },
    ...more,
  });

  test('goes on for as long as the run has not begun', () => {
    const session = createSession();
    const ids = Array.from({ length: 5 }, () => {
      session.now += 40 * SECOND;
      return session.arrive('push', grouped('last'));
    });
    expect(new Set(ids).size).toBe(1);
    session.start(ids[0]);
    expect(session.arrive('push', grouped('last'))).not.toBe(ids[0]);
  });

  test('is bounded by what fits the model, and not by a count', () => {
    const session = createSession();
    const small = new Set(Array.from({ length: 200 }, () => session.arrive('alert', grouped('all'))));
    expect(small.size).toBe(1);
    const large = [1, 2, 3].map(() => session.arrive('x'.repeat(4000), grouped('all')));
    expect(large.map((id) => session.run(id).group.events)).toEqual([201, 2, 2]);
  });

  test("an outsider's message never joins a member's run, whose budget it would use", () => {
    const session = createSession();
    const member = session.arrive('1', grouped('all', { from: 'sender' }));
    expect(session.arrive('2', grouped('all', { from: 'outsider' }))).not.toBe(member);
  });

  test('with supersede, a full group that keeps all messages is not cancelled by the next', () => {
    const session = createSession();
    const ids = [1, 2].map(() => session.arrive('x'.repeat(6000), grouped('all', { supersede: true })));
    expect(ids.map((id) => session.run(id).status)).toEqual(['queued', 'queued']);
  });

  test('with supersede, a waiting group takes the event, and the running turn is cancelled', () => {
    const session = createSession();
    const push = () => session.arrive('push', grouped('last', { supersede: true }));
    const running = push();
    session.now += MINUTE;
    session.start(running);
    const waiting = push();
    expect(push()).toBe(waiting);
    expect(session.finish(running, { type: 'ok', reply })).toMatchObject({
      status: 'cancelled',
      code: 'superseded',
    });
    expect(session.run(waiting).status).toBe('queued');
  });
});

test('the items of one batch do not supersede each other', () => {
  const session = createSession();
  const ids = ['old', 'batch', 'batch'].map((eventId) =>
    session.arrive('item', { supersede: true, eventId }),
  );
  expect(ids.map((id) => session.run(id).status)).toEqual(['cancelled', 'queued', 'queued']);
});

test("an outsider's event supersedes only outsiders' runs, and a member's supersedes all", () => {
  const session = createSession();
  const arrive = (from) => session.arrive('push', { supersede: true, from });
  const ids = ['sender', 'outsider', 'outsider'].map(arrive);
  expect(ids.map((id) => session.run(id).status)).toEqual(['queued', 'cancelled', 'queued']);
  arrive('sender');
  expect(ids.map((id) => session.run(id).status)).toEqual(['cancelled', 'cancelled', 'cancelled']);
});

describe('what a run has done outside the gateway', () => {
  const call = (key, more) => ({
    key: `${key}:call`,
    type: 'call',
    name: 'refund',
    args: { key },
    tries: 1,
    ...more,
  });
  const exchangesOf = ({ effects }) => effects.filter(({ type }) => type === 'exchange');
  function save(session, id, step) {
    const { attempts: attempt, steps: position } = session.run(id);
    return session.apply(id, { type: 'step', attempt, position, step });
  }
  function startWith(steps, options) {
    const session = createSession();
    const id = session.arrive('1', options);
    session.start(id);
    for (const step of steps) save(session, id, step);
    return [session, id];
  }

  test('the calls of a run that is superseded while it waits enter the history, but not one that was never sent', () => {
    const steps = [call('made'), call('refused'), call('refused', { tries: 0, unsent: true })];
    const [session, id] = startWith(steps, { supersede: true });
    session.finish(id, { type: 'suspended', request: { kind: 'call' } });
    session.arrive('2', { supersede: true });
    expect(exchangesOf(session)).toHaveLength(1);
    expect(exchangesOf(session)[0].exchange.user).toMatch(/^(?!.*refused).*"made"/s);
  });

  test.each([
    ['made no call', [{ key: '1', type: 'model' }], {}],
    ['is isolated', [call('1')], { history: 'isolated' }],
    ['only edited its checkout', [call('1', { name: 'file_edit' })], { forge: { checkout: true } }],
  ])('a failed run that %s adds nothing to the history', (_name, steps, spec) => {
    const [session, id] = startWith(steps, { spec });
    session.finish(id, failed('lasting'));
    expect(exchangesOf(session)).toEqual([]);
  });

  test('a retry neither lists a call twice, nor reopens a conversation that was reset meanwhile', () => {
    const [session, id] = startWith([call('1')]);
    session.finish(id, failed('lasting'));
    session.attempt(session.arrive('', { spec: { kind: 'command', command: 'new' } }), {
      type: 'ok',
      reply: { text: '', disposition: 'empty' },
    });
    for (const ending of [failed('lasting'), { type: 'ok', reply }]) {
      session.apply(id, { type: 'retry' });
      session.attempt(id, ending);
    }
    expect(exchangesOf(session).map(({ conversation }) => conversation.id === id)).toEqual([true, false]);
  });

  test('a push and a cancellation exclude each other, until the attempt ends', () => {
    const push = { key: 'push', type: 'progress', isPointOfNoReturn: true };
    const [early, cancelled] = startWith([]);
    early.apply(cancelled, { type: 'cancel' });
    expect(save(early, cancelled, push)).toBeUndefined();

    const [session, id] = startWith([push]);
    expect(session.apply(id, { type: 'cancel' })).toBeUndefined();
    session.now = session.finish(id, failed('passing')).dueAt;
    session.start(id);
    expect(session.apply(id, { type: 'cancel' }).cancelling).toBe('cancelled');
  });
});
