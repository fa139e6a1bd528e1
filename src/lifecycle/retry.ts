import { DAY, MINUTE, SECOND } from '../domain/clock.ts';
import type { FaultKind } from '../domain/errors.ts';

const FIRST_DELAY = SECOND;
const LONGEST_DELAY = 5 * MINUTE;
const RETRY_WINDOW = DAY;

/** A strike is an attempt that began, and then timed out, crashed or was cut off. */
export const MOST_STRIKES = 3;

/** The state of a run whose earlier failures no longer count against it. */
export const NO_FAILURES = { strikes: 0, failingSince: undefined, agentFaultAt: undefined };

/** Where a run or a delivery stands when an attempt fails. */
export interface Failing {
  /** The attempt that failed, from 1. */
  attempt: number;
  /** Strikes before this attempt. */
  strikes: number;
  failingSince?: number;
}

export type Verdict = { type: 'retry'; at: number; strike: boolean } | { type: 'hold' } | { type: 'dead' };

/** `jitter` is a random number from 0 to 1, which keeps runs that failed together from retrying together. */
export function judge(
  fault: { kind: FaultKind; retryAfterMs?: number },
  failing: Failing,
  now: number,
  jitter: number,
): Verdict {
  if (fault.kind === 'agent') return { type: 'hold' };
  if (fault.kind === 'lasting') return { type: 'dead' };
  const strike = fault.kind === 'attempt';
  const failingFor = Math.max(0, now - (failing.failingSince ?? now));
  const spent = strike ? failing.strikes + 1 >= MOST_STRIKES : failingFor >= RETRY_WINDOW;
  if (spent) return { type: 'dead' };

  // Attempts also end in approvals, holds and restarts. The second bound keeps those from lengthening the wait.
  const ceiling = Math.min(FIRST_DELAY * 2 ** failing.attempt, 2 * (FIRST_DELAY + failingFor), LONGEST_DELAY);
  const backoff = (ceiling * (1 + jitter)) / 2;
  const asked = Math.min(fault.retryAfterMs ?? 0, RETRY_WINDOW);
  return { type: 'retry', at: now + Math.ceil(Math.max(backoff, asked)), strike };
}

/** An agent's fault is probed again after as long as it has lasted, within bounds. */
export function nextProbeAt(since: number, now: number): number {
  return now + Math.min(Math.max(now - since, 2 * SECOND), 5 * MINUTE);
}

/** Two readings of the time may differ by this much before the clock is taken to have been set back. */
export const CLOCK_SKEW = 5 * SECOND;

/** A wait that began in the future ends at once: the clock was set back, and nobody knows how far. */
export function isDue(dueAt: number, scheduledAt: number, now: number): boolean {
  return now >= dueAt || dueAt === scheduledAt || now < scheduledAt - CLOCK_SKEW;
}
