import { addAbortListener } from 'node:events';
import PQueue from 'p-queue';
import { SECOND } from '../domain/clock.ts';
import { messageOf } from '../domain/errors.ts';
import type { Execute } from '../domain/run.ts';
import { type AdmissionRules, limitsOf } from '../lifecycle/admission.ts';
import { laneOf, type SlotPool, poolOf } from '../lifecycle/lanes.ts';
import type { Services } from '../services.ts';
import type { Claim } from '../store/store.ts';
import { attemptRun, type AbortReason } from './attempt.ts';
import { type ClaimOutcome, startClaiming } from './claiming.ts';
import type { Completions } from './completions.ts';

/** How soon a lifted budget, a due probe or a lost signal is noticed. */
const LOOK_EVERY = SECOND;

/** For the runs that call no agent. */
const OTHER_SLOTS = 8;

/** Routes and queues that are remembered for taking turns. A forgotten one just goes first. */
const MOST_SERVED = 2000;

/** A turn holds several copies of its message, so only a few with a large one run at a time. */
const LARGE_TURNS = 2;

export interface Scheduler {
  /**
   * Lets running turns finish for the grace period, then interrupts and requeues the rest. Resolves with the
   * number of turns whose end could not be stored.
   */
  stop(graceMs: number): Promise<number>;
}

/** Claims only as many runs as there are free slots, so a backlog lives on disk. */
export function startScheduler(
  services: Services,
  execute: Execute,
  rules: () => AdmissionRules,
  completions: Pick<Completions, 'expect'>,
): Scheduler {
  const { store, clock, config, telemetry } = services;
  const pools: Record<SlotPool, PQueue> = {
    turns: new PQueue(),
    others: new PQueue({ concurrency: OTHER_SLOTS }),
  };
  /** An attempt can outlast its slot, so a shutdown waits for these too. */
  const attempts = new PQueue();
  const inHand = new Map<string, (as: AbortReason) => void>();
  /** The runs that were cancelled since the last claim was asked for. Its answer may yet bring one of them. */
  const justCancelled = new Set<string>();
  let unrecorded = 0;
  const served = new Set<string>();
  const free = (queue: PQueue) => Math.max(0, queue.concurrency - queue.pending - queue.size);

  const largeTurns = new PQueue({ concurrency: LARGE_TURNS });

  function noteServed(name: string): void {
    served.delete(name);
    served.add(name);
    if (served.size > MOST_SERVED) served.delete(served.values().next().value!);
  }

  /** Resolves when the run's slot is free again. */
  function begin(run: Claim['runs'][number], claimedAt: number): Promise<void> {
    const lane = laneOf(run);
    noteServed(lane.route);
    noteServed(run.queue);

    // p-queue's own signal would free the slot while the turn still runs, so the turn is aborted instead.
    const controller = new AbortController();
    let stoppedAs: AbortReason | undefined;
    let hasSucceeded = false;
    const abort = (as: AbortReason) => {
      if (stoppedAs !== 'interrupted') stoppedAs = as;
      // A claim that shares a commit with a run's result names it as one to stop, and an abort is not cheap.
      if (!hasSucceeded) controller.abort();
    };
    inHand.set(run.id, abort);
    const lease = store.holdLease('sessions', run.id, claimedAt);
    addAbortListener(lease.lost, () => abort('lease-lost'));
    // The next claim need not wait for a result to be stored, unless that may spend a budget or hold the agent.
    const slot = Promise.withResolvers<void>();
    function onSuccess(): void {
      hasSucceeded = true;
      if (limitsOf(rules(), lane).size === 0) slot.resolve();
    }
    const control = {
      signal: controller.signal,
      stoppedAs: () => stoppedAs,
      onSuccess,
      onStoring: completions.expect,
    };
    const pool = pools[poolOf(lane)];
    const attempt = async () => {
      try {
        const make = () => attemptRun(services, execute, run, control);
        await (run.isLarge ? largeTurns.add(make) : make());
      } catch (err) {
        unrecorded++;
        // The next claim finds that the run was cut off.
        claiming.noteWork(false);
        telemetry.log.error({ err, runId: run.id }, 'could not record the end of a run');
      }
      lease[Symbol.dispose]();
      // A run that was taken from this node may have come back to it, as a new attempt.
      if (inHand.get(run.id) === abort) inHand.delete(run.id);
      slot.resolve();
      if (free(pool) > 0) claiming.noteRoom();
    };
    const occupy = () => {
      void attempts.add(attempt);
      return slot.promise;
    };
    return pool.add(occupy);
  }

  async function claim(): Promise<ClaimOutcome> {
    pools.turns.concurrency = config().agents.defaults.maxConcurrent;
    const claimedAt = performance.now();
    justCancelled.clear();
    const { runs, stop, nextDueAt, hasMore } = await store.claimRuns({
      now: clock.now(),
      slots: { turns: free(pools.turns), others: free(pools.others) },
      rules: rules(),
      served: [...served],
      holding: [...inHand.keys()],
      agents: store.kind === 'postgres' ? config().agents.list.map(({ id }) => id) : undefined,
    });
    for (const id of stop) inHand.get(id)?.('cancelled');
    const slots = runs.map((run) => begin(run, claimedAt));
    for (const id of justCancelled) inHand.get(id)?.('cancelled');
    return { slots, hasMore, waitMs: Math.min(nextDueAt - clock.now(), LOOK_EVERY) };
  }

  const claiming = startClaiming(clock, claim, {
    // On SQLite a claim takes no round trips and shares its commit, so waiting for a fuller one gains little.
    gathers: store.kind === 'postgres',
    onError(error) {
      telemetry.log.warn({ error: messageOf(error) }, 'could not look for runs');
      return LOOK_EVERY;
    },
  });
  const unsubscribe = store.subscribe((signal) => {
    if (signal.type === 'cancel') {
      justCancelled.add(signal.runId);
      inHand.get(signal.runId)?.('cancelled');
    }
    if (signal.type === 'work') claiming.noteWork(free(pools[signal.pool]) > 0);
  });

  return {
    async stop(graceMs) {
      unrecorded = 0;
      await claiming.stop();
      const cancelTimer = clock.after(graceMs, () => inHand.forEach((stop) => stop('interrupted')));
      await Promise.all([pools.turns.onIdle(), pools.others.onIdle()]);
      await attempts.onIdle();
      cancelTimer();
      unsubscribe();
      return unrecorded;
    },
  };
}
