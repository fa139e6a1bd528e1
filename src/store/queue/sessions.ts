import { isFinished, type NewRun } from '../../domain/run.ts';
import { mainSession, sessionId, type SessionRef } from '../../domain/session.ts';
import { supersededKeys, supersedeKey } from '../../lifecycle/arrivals.ts';
import type {
  Changes,
  Input,
  RunInput,
  RunState,
  SessionInput,
  SessionState,
} from '../../lifecycle/state.ts';
import { transition } from '../../lifecycle/transition.ts';
import { pendingApprovals } from '../approvals.ts';
import type { Transaction } from '../driver.ts';
import { RUN_COLUMNS, type RunRow, stateOf } from '../rows.ts';
import { createChangeSet } from './changes.ts';
import { currentConversations } from './conversations.ts';
import { endOf, setHeads, updateHeads } from './fifo.ts';
import { announceWork, readAgentFaults } from './holds.ts';
import { findUnsent } from './outbox.ts';
import { pendingWakes } from './wakes.ts';

/** What a batch of inputs concerns. */
export interface Scope {
  /** Sessions whose state the inputs depend on. */
  sessionIds: string[];
  /** Sessions that only get a run at their end, so they are locked but not read. */
  appendIds?: string[];
  runIds?: string[];
  /** Runs that are arriving with `supersede`. */
  superseding?: NewRun[];
}

const SELECT_RUNS = `SELECT ${RUN_COLUMNS}, spec FROM runs WHERE seq IN (
  SELECT seq FROM runs WHERE id IN (?*)
  UNION SELECT head_seq FROM sessions WHERE id IN (?*)
  UNION SELECT ${endOf('sessions', 'last', 'asked.value')} FROM (?*) AS asked
  UNION SELECT seq FROM runs WHERE session_id IN (?*) AND finished_at IS NULL) ORDER BY seq`;

async function load(tx: Transaction, { sessionIds: ids, runIds = [], superseding = [] }: Scope) {
  if (ids.length === 0) return undefined;
  const supersededIds = superseding.map(({ session }) => sessionId(session));
  const [rows, conversations, wakes, faults, unsent] = await Promise.all([
    tx.all<RunRow>(SELECT_RUNS, runIds, ids, ids, supersededIds),
    currentConversations(tx, ids),
    pendingWakes(tx, ids),
    readAgentFaults(tx),
    findUnsent(tx, superseding.flatMap(supersededKeys)),
  ]);
  const runs = rows.map(stateOf);
  return { runs, conversations, wakes, faults, unsent, approvals: await pendingApprovals(tx, runs) };
}

/**
 * Locks sessions and loads their state, so that any number of inputs can go through the lifecycle in memory.
 * `save` then writes what has changed. However large the batch, that takes one round trip before the commit's.
 */
export async function openSessions(tx: Transaction, scope: Scope) {
  const locked = [...new Set([...scope.sessionIds, ...(scope.appendIds ?? [])])];
  tx.lock('sessions', locked);
  const loaded = await load(tx, scope);
  const runs = new Map(loaded?.runs.map((run) => [run.id, run]));
  const unfinished = Map.groupBy(
    runs.values().filter(({ status }) => !isFinished(status)),
    (run) => run.sessionId,
  );
  const supersededSources = new Set(scope.superseding?.flatMap(supersededKeys));
  const sessions = new Map<string, SessionState>();
  const changeSet = createChangeSet(tx, loaded?.unsent ?? []);

  function session(ref: SessionRef, id = sessionId(ref)): SessionState {
    const known = sessions.get(id);
    if (known) return known;
    const open = unfinished.get(id) ?? [];
    return {
      ref,
      current: open.find(({ active }) => active) ?? open[0],
      last: open.at(-1),
      supersedable: open.filter((run) => supersededSources.has(supersedeKey(run))),
      approval: loaded?.approvals.get(id),
      conversation: loaded?.conversations.get(id),
      wakes: loaded?.wakes.get(id),
      agent: loaded?.faults.get(ref.agentId) ?? {},
    };
  }

  function apply(ref: SessionRef, run: RunState | undefined, input: Input, now: number): Changes | undefined {
    const id = run?.sessionId ?? sessionId(ref);
    const changes = transition(session(ref, id), run, input, { now, newId: tx.newId });
    if (!changes) return undefined;
    sessions.set(id, changes.session);
    for (const changed of changes.runs) {
      changeSet.addRun(runs.get(changed.id), changed, now);
      runs.set(changed.id, changed);
    }
    for (const effect of changes.effects) {
      if (effect.type !== 'pass-on') changeSet.addEffect(id, effect, now);
      else apply(effect.wake.session, undefined, { type: 'wake', wake: effect.wake }, now);
    }
    // Another node may be free to take the run that waited behind this one.
    if (run && changes.session.last && changes.session.current?.id !== run.id) announceWork(tx);
    return changes;
  }

  return {
    session,
    toSession: (ref: SessionRef, input: SessionInput, now: number) => apply(ref, undefined, input, now)!,
    /** Returns the run's new state, or undefined if it is unknown or the input does not apply to it. */
    toRun(runId: string, input: RunInput, now: number): RunState | undefined {
      const run = runs.get(runId);
      return run && apply(run.session, run, input, now) && runs.get(runId);
    },
    save(): void {
      const changed = changeSet.write();
      // A session with a running run, as after a claim or a step, is not empty and has no head to offer.
      const isRunning = (id: string) => sessions.get(id)?.current?.status === 'running';
      if (changed.every(isRunning) && locked.every(isRunning)) setHeads(tx, 'sessions', changed);
      else updateHeads(tx, 'sessions', changed, locked);
    },
  };
}

export type Sessions = Awaited<ReturnType<typeof openSessions>>;

/** Applies each input to its run, and resolves with the runs' new states. */
export async function applyToRuns(
  tx: Transaction,
  requests: { runId: string; input: RunInput; now: number }[],
): Promise<(RunState | undefined)[]> {
  if (requests.length === 0) return [];
  const runIds = requests.map(({ runId }) => runId);
  const rows = await tx.all<{ session_id: string; scope: string; wakes_agent: string | null }>(
    `SELECT session_id, scope, CASE WHEN spec LIKE '%"wakeMode":%' THEN agent_id END AS wakes_agent
     FROM runs WHERE id IN (?*)`,
    runIds,
  );
  // A run that passes its result on changes the main session too, and all locks are taken together.
  const sessionIds = rows.flatMap(({ session_id, scope, wakes_agent }) =>
    wakes_agent === null ? [session_id] : [session_id, sessionId(mainSession(wakes_agent, scope))],
  );
  const sessions = await openSessions(tx, { sessionIds: [...new Set(sessionIds)], runIds });
  const states = requests.map(({ runId, input, now }) => sessions.toRun(runId, input, now));
  sessions.save();
  return states;
}
