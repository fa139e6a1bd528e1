import type {
  ApprovalNotice,
  ApprovalRequest,
  ApprovalDecision,
  DecisionStep,
  ApprovalOutcome,
} from '../domain/approval.ts';
import type { Destination } from '../domain/run.ts';
import { addStep, type Draft, put, requeue } from './draft.ts';
import { NO_FAILURES } from './retry.ts';
import type { RunState } from './state.ts';

// A suspended run has exactly one pending request, which opens and closes in the commits that change the run.

const CODES = { call: 'approval', repeat: 'call_cut_off' };

function announce(draft: Draft, run: RunState, destination: Destination | undefined, data: ApprovalNotice) {
  if (!destination) return;
  draft.effects.push({ type: 'send', run, outgoing: [{ destination, text: '', data, notice: true }] });
}

export function suspend(draft: Draft, running: RunState, request: ApprovalRequest): void {
  const id = draft.newId(draft.now);
  const run = put(draft, {
    ...running,
    status: 'suspended',
    code: CODES[request.kind],
    error: request.reason,
    node: undefined,
    // The attempt got as far as a question, so what went wrong before it is not held against the next one.
    ...NO_FAILURES,
    scheduledAt: draft.now,
    dueAt: request.expiresAt,
  });
  draft.session.approval = { id, request };
  draft.effects.push({ type: 'open-approval', id, runId: run.id, request });
  announce(draft, run, request.destination, { type: 'approval', id });
}

/** Closes a suspended run's request, and returns the run with the outcome in its journal. */
export function closeApproval(draft: Draft, run: RunState, outcome: ApprovalOutcome): RunState {
  const { id, request } = draft.session.approval!;
  const { key, tool, args, destination } = request;
  draft.session.approval = undefined;
  draft.effects.push({ type: 'close-approval', id, outcome });
  announce(draft, run, destination, { type: 'approval', id, isOutcome: true });
  const step: DecisionStep = { key, type: 'decision', tool, args, ...outcome };
  return { ...addStep(draft, run, step), code: undefined, error: undefined };
}

/** Only the first decision counts, and none after the expiry, even while a pause keeps the run from going on. */
export function decide(draft: Draft, run: RunState, approvalId: string, decision: ApprovalDecision): boolean {
  const isPending = run.status === 'suspended' && draft.session.approval?.id === approvalId;
  if (!isPending || (run.dueAt ?? Infinity) <= draft.now) return false;
  requeue(draft, closeApproval(draft, run, decision));
  return true;
}
