import { closeApproval, decide } from './approvals.ts';
import { arrive, wake } from './arrivals.ts';
import { addStep, charge, type Draft, put, queueHeartbeat, requeue } from './draft.ts';
import { cancel, finish } from './endings.ts';
import { isDue, NO_FAILURES } from './retry.ts';
import { isPointOfNoReturn, noteSideEffects } from './side-effects.ts';
import type { Changes, Input, Moment, RunInput, RunState, SessionState } from './state.ts';

function start(draft: Draft, run: RunState, node: string): void {
  const { now } = draft;
  // Time that the run spent held, or waiting for a slot, is not time spent failing.
  const waited = Math.max(0, now - (run.dueAt ?? now));
  put(draft, {
    ...run,
    status: 'running',
    active: true,
    node,
    attempts: run.attempts + 1,
    startedAt: now,
    dueAt: undefined,
    failingSince: run.failingSince && run.failingSince + waited,
  });
}

function cutOff(draft: Draft, run: RunState): void {
  if (run.cancelling) return finish(draft, run, { type: 'cancelled' });
  const failure = { code: 'cut_off', error: 'The gateway stopped during this attempt.' };
  const entry = { kind: 'failure', data: { attempt: run.attempts, ...failure } } as const;
  draft.effects.push({ type: 'journal', runId: run.id, entry });
  requeue(draft, { ...run, ...failure, strikes: run.strikes + 1, suspect: true });
}

/** Returns false if the input does not apply to the run as it stands. */
function applyToRun(draft: Draft, run: RunState, input: RunInput): boolean {
  const holds = (attempt: number) => run.status === 'running' && run.attempts === attempt;
  switch (input.type) {
    case 'start':
      if (draft.session.current?.id !== run.id || run.dueAt === undefined) return false;
      if (!isDue(run.dueAt, run.scheduledAt, draft.now)) return false;
      start(
        draft,
        run.status === 'suspended' ? closeApproval(draft, run, { status: 'expired' }) : run,
        input.node,
      );
      return true;
    case 'step':
      if (!holds(input.attempt)) return false;
      if (input.position < run.steps) return true;
      if (run.cancelling && isPointOfNoReturn(input.step)) return false;
      put(draft, addStep(draft, noteSideEffects(charge(run, input.usage), input.step), input.step));
      return true;
    case 'finish': {
      if (!holds(input.attempt)) return false;
      const { usage, ...result } = input.record;
      finish(draft, charge(run, usage), input.ending, result);
      return true;
    }
    case 'cut-off':
      if (!holds(input.attempt)) return false;
      cutOff(draft, run);
      return true;
    case 'decide':
      return decide(draft, run, input.approvalId, input.decision);
    case 'cancel':
      return (input.from?.includes(run.status) ?? true) && cancel(draft, run, 'cancelled');
    case 'retry':
      if (run.status !== 'error') return false;
      // It keeps its place in the order of arrival, so it goes ahead of later runs that have not begun.
      requeue(draft, { ...run, ...NO_FAILURES, suspect: false, finishedAt: undefined });
      return true;
  }
}

/**
 * The one place where a run's state changes. It takes a session, one of its runs and what happened, and returns
 * the changes and effects, or undefined if the input does not apply. It does no I/O and changes no argument.
 * An arrival, a wake and a heartbeat concern the session, and come without a run.
 */
export function transition(
  session: SessionState,
  run: RunState | undefined,
  input: Input,
  { now, newId }: Moment,
): Changes | undefined {
  const draft: Draft = { now, newId, session: { ...session }, runs: [], effects: [] };
  if (input.type === 'arrive') draft.runId = arrive(draft, input.run, input.eventId);
  else if (input.type === 'wake') wake(draft, input.wake, input.eventId);
  else if (input.type === 'heartbeat') draft.runId = queueHeartbeat(draft, { route: 'heartbeat' });
  else if (!run || !applyToRun(draft, run, input)) return undefined;
  return draft;
}
