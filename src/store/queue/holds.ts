import { DAY, HOUR } from '../../domain/clock.ts';
import { type AdmissionRules, type GateState, type Hold, limitsOf } from '../../lifecycle/admission.ts';
import type { Gate, Lane } from '../../lifecycle/lanes.ts';
import { nextProbeAt } from '../../lifecycle/retry.ts';
import type { SessionState } from '../../lifecycle/state.ts';
import type { Reader, Transaction } from '../driver.ts';
import { setMark } from '../marks.ts';
import { minuteOf } from '../rows.ts';
import type { Request } from '../store.ts';

export async function listHolds(sql: Reader): Promise<Hold[]> {
  const rows = await sql.all<Omit<Hold, 'probeAt'> & { probe_at: number | null }>('SELECT * FROM holds');
  return rows.map(({ probe_at, ...hold }) => ({ ...hold, probeAt: probe_at ?? undefined }));
}

/** What has been spent of each budget that applies to one of the lanes. */
export async function readSpending(
  sql: Reader,
  rules: AdmissionRules,
  lanes: Lane[],
  now: number,
): Promise<Pick<GateState, 'runsLastHour' | 'tokensLastDay' | 'nanoUsdLastDay'>> {
  const limits = lanes.flatMap((lane) => [...limitsOf(rules, lane)]);
  async function sum(budget: 'runsPerHour' | 'tokensPerDay' | 'usdPerDay', counter: string, since: number) {
    const gates = new Set(limits.filter(([, limit]) => limit[budget] !== undefined).map(([gate]) => gate));
    if (gates.size === 0) return new Map<Gate, number>();
    const rows = await sql.all<{ subject: Gate; total: number }>(
      `SELECT subject, CAST(SUM(value) AS BIGINT) AS total FROM counters
       WHERE name = ? AND subject IN (?*) AND bucket >= ? GROUP BY subject`,
      counter,
      [...gates],
      minuteOf(since),
    );
    return new Map(rows.map(({ subject, total }) => [subject, total]));
  }
  const [runsLastHour, tokensLastDay, nanoUsdLastDay] = await Promise.all([
    sum('runsPerHour', 'runs', now - HOUR),
    sum('tokensPerDay', 'tokens', now - DAY),
    sum('usdPerDay', 'nano_usd', now - DAY),
  ]);
  return { runsLastHour, tokensLastDay, nanoUsdLastDay };
}

export function announceWork(tx: Transaction): void {
  tx.signal({ type: 'work', pool: 'turns' });
  tx.signal({ type: 'work', pool: 'others' });
}

export async function addHold(tx: Transaction, { gate, kind, now }: Request<'addHold'>): Promise<boolean> {
  if (kind === 'release') announceWork(tx);
  const added = await tx.all(
    'INSERT INTO holds (gate, kind, reason, since) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING gate',
    gate,
    kind,
    `${gate} is ${kind === 'pause' ? 'paused' : 'released'}`,
    now,
  );
  return added.length > 0;
}

export async function liftHold(tx: Transaction, { gate, kind }: Request<'liftHold'>): Promise<boolean> {
  announceWork(tx);
  return (
    (await tx.all('DELETE FROM holds WHERE gate = ? AND kind = ? RETURNING gate', gate, kind)).length > 0
  );
}

/** The first gate keeps its own, since a node with the older config may still be running. */
function copyPauseAndSpending(tx: Transaction, from: Gate, to: Gate, now: number): void {
  tx.write(
    `INSERT INTO holds (gate, kind, reason, since) SELECT ?, kind, ?, since FROM holds
     WHERE gate = ? AND kind = 'pause' ON CONFLICT DO NOTHING`,
    to,
    `${to} is paused`,
    from,
  );
  for (const share of ['', 'outsiders:']) {
    tx.write(
      `INSERT INTO counters (name, subject, bucket, value) SELECT name, ?, bucket, value FROM counters
       WHERE name IN ('runs', 'tokens', 'cached_tokens', 'nano_usd') AND subject = ? AND bucket >= ?
       ON CONFLICT (name, subject, bucket) DO UPDATE SET value = excluded.value
       WHERE excluded.value > counters.value`,
      share + to,
      share + from,
      minuteOf(now - DAY),
    );
  }
}

export async function adoptConfig(
  tx: Transaction,
  { configured, renamings, now }: Request<'adoptConfig'>,
): Promise<void> {
  for (const { from, to } of renamings) copyPauseAndSpending(tx, `mapping:${from}`, `mapping:${to}`, now);
  tx.write(`UPDATE holds SET probe_at = 0 WHERE kind = 'fault'`);
  tx.write(`DELETE FROM holds WHERE kind = 'release' AND gate IN (?*)`, configured);
  announceWork(tx);
}

export function holdAgent(tx: Transaction, fault: { agentId: string; reason: string }, now: number): void {
  tx.insert(
    'holds (gate, kind, reason, since, probe_at)',
    [[`agent:${fault.agentId}`, 'fault', fault.reason, now, nextProbeAt(now, now)]],
    'ON CONFLICT (gate, kind) DO UPDATE SET reason = excluded.reason',
  );
}

export function postponeProbe(tx: Transaction, { gate, since }: Hold, now: number): void {
  tx.write(`UPDATE holds SET probe_at = ? WHERE gate = ? AND kind = 'fault'`, nextProbeAt(since, now), gate);
}

export function clearFault(tx: Transaction, agentId: string, now: number): void {
  tx.write(`DELETE FROM holds WHERE gate = ? AND kind = 'fault'`, `agent:${agentId}`);
  setMark(tx, { name: `recovered:${agentId}`, value: now });
  announceWork(tx);
}

/** By agent, since when it has been held for a fault, and when it last recovered from one. */
export async function readAgentFaults(sql: Reader): Promise<Map<string, SessionState['agent']>> {
  const rows = await sql.all<{ name: string; at: number }>(
    `SELECT gate AS name, since AS at FROM holds WHERE kind = 'fault'
     UNION ALL SELECT name, CAST(value AS BIGINT) FROM marks WHERE name > 'recovered:' AND name < 'recovered;'`,
  );
  const agents = new Map<string, SessionState['agent']>();
  for (const { name, at } of rows) {
    const agentId = name.slice(name.indexOf(':') + 1);
    agents.set(agentId, {
      ...agents.get(agentId),
      [name.startsWith('agent:') ? 'faultSince' : 'recoveredAt']: at,
    });
  }
  return agents;
}
