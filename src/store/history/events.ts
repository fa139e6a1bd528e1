import { EVENT_OUTCOMES, type EventOutcome, type Receipt, type StoredRequest } from '../../domain/event.ts';
import { firstIdAt } from '../../domain/ids.ts';
import { PROGRESS } from '../../domain/progress.ts';
import { indexedSenderId, type RunRow, unpackBody } from '../rows.ts';
import type { Reader } from '../driver.ts';
import { directionOf, toPage, where } from './paging.ts';
import { PROGRESS_COLUMN, type WithProgress } from './progress.ts';
import { sessionEventIds, type SessionEventQuery } from './session-events.ts';

export interface EventQuery extends Omit<SessionEventQuery, 'session'> {
  session?: string;
  outcome?: EventOutcome;
  /** Not together with `session`. */
  deliveryId?: string;
}

export interface EventRow {
  id: string;
  received_at: number;
  route: string;
  outcome: EventOutcome;
  name: string | null;
  mapping_id: string | null;
  reason: string | null;
  runs: string;
  request: string;
  body_size: number;
  sender_event_id: string | null;
}

const COLUMNS =
  'id, received_at, route, outcome, name, mapping_id, reason, runs, request, body_size, sender_event_id';

const RUNS_IN_A_LIST = 10;

type Delivered = Pick<EventRow, 'id' | 'route' | 'sender_event_id'>;

/**
 * Gives, for any of the events, the later ones with the same route and sender's id, oldest first. On SQLite that
 * reads an index from the oldest of them on, or from the id `after`, so ask for many at once.
 */
export async function findRedeliveries(sql: Reader, events: Delivered[], after = '') {
  const asked = events.filter((event) => event.sender_event_id !== null);
  const [oldest] = asked.map(({ id }) => id).sort();
  const rows = oldest
    ? await sql.all<Delivered & Pick<EventRow, 'outcome'>>(
        `SELECT id, route, outcome, sender_event_id FROM events WHERE id IN (
           SELECT id FROM events WHERE id > ? AND sender_event_id IN (?*)) ORDER BY id`,
        oldest > after ? oldest : after,
        asked.map((event) => event.sender_event_id!),
      )
    : [];
  const bySenderId = Map.groupBy(rows, (row) => row.sender_event_id);
  return ({ id, route, sender_event_id }: Delivered) =>
    bySenderId.get(sender_event_id)?.filter((later) => later.id > id && later.route === route) ?? [];
}

const hasNotRun = ({ outcome }: EventRow) => outcome === 'failed' || outcome === 'filtered';

async function summarize(sql: Reader, rows: EventRow[], mostRuns: number, acceptedAfter?: string) {
  const redeliveriesOf = await findRedeliveries(sql, rows.filter(hasNotRun), acceptedAfter);
  const events = rows.map((row) => ({ row, runs: JSON.parse(row.runs) as Receipt['runs'] }));
  const runRows = await sql.all<WithProgress<Pick<RunRow, 'id' | 'status'>>>(
    `SELECT id, status, ${PROGRESS_COLUMN} FROM runs WHERE id IN (?*)`,
    events.flatMap(({ runs }) => runs.map((run) => run.id)),
  );
  const stored = new Map(runRows.map((run) => [run.id, run]));
  return events.map(({ row, runs }) => {
    const { deliveryId, replayOf, replayedAs } = JSON.parse(row.request) as StoredRequest;
    return {
      id: row.id,
      receivedAt: row.received_at,
      route: row.route,
      name: row.name ?? undefined,
      outcome: row.outcome,
      mappingId: row.mapping_id ?? undefined,
      reason: row.reason ?? undefined,
      deliveryId,
      replayOf,
      replayedAs,
      acceptedAs: hasNotRun(row)
        ? redeliveriesOf(row).find(({ outcome }) => outcome === 'accepted')?.id
        : undefined,
      progress: PROGRESS.find((each) => runs.some(({ id }) => stored.get(id)?.progress === each)),
      bodySize: row.body_size,
      runCount: runs.length,
      runs: runs.slice(0, mostRuns).map((run) => ({ ...run, status: stored.get(run.id)?.status })),
    };
  });
}

async function eventIds(sql: Reader, query: EventQuery) {
  const { route, outcome, session, deliveryId, since, until, cursor, limit, oldestFirst } = query;
  if (session !== undefined) {
    return outcome && outcome !== 'accepted'
      ? { items: [], next: undefined }
      : sessionEventIds(sql, { ...query, session });
  }
  // One bound at each end, since SQLite seeks by only one and would scan to the other.
  let from = firstIdAt(since ?? 0);
  let to = until === undefined ? undefined : firstIdAt(until);
  if (cursor && oldestFirst && cursor > from) from = cursor;
  if (cursor && !oldestFirst && (!to || cursor < to)) to = cursor;

  const ids: string[] = [];
  // A route's index is in order only within each outcome.
  for (const each of route !== undefined && !outcome && !deliveryId ? EVENT_OUTCOMES : [outcome]) {
    // The concatenations hide these columns' indexes, since the sender's id narrows far more.
    const unindexed = deliveryId === undefined ? '' : ` || ''`;
    const [filter, ...parameters] = where({
      'sender_event_id = ?': deliveryId && indexedSenderId(deliveryId),
      [`route${unindexed} = ?`]: route,
      [`outcome${unindexed} = ?`]: each,
      'id > ?': from,
      'id < ?': to,
    });
    const rows = await sql.all<{ id: string }>(
      `SELECT id FROM events ${filter} ORDER BY id ${directionOf(query).order} LIMIT ?`,
      ...parameters,
      limit + 1,
    );
    ids.push(...rows.map((row) => row.id));
  }
  ids.sort();
  return toPage(oldestFirst ? ids : ids.reverse(), limit, (id) => id);
}

export async function listEvents(sql: Reader, query: EventQuery) {
  const { items: ids, next } = await eventIds(sql, query);
  const rows = await sql.all<EventRow>(
    `SELECT ${COLUMNS} FROM events WHERE id IN (?*) ORDER BY id ${directionOf(query).order}`,
    ids,
  );
  return { items: await summarize(sql, rows, RUNS_IN_A_LIST), next };
}

/** The events with their requests and bodies, newest first. */
export async function storedEvents(
  sql: Reader,
  ids: string[],
  { mostRuns = RUNS_IN_A_LIST, acceptedAfter }: { mostRuns?: number; acceptedAfter: string },
) {
  const rows = await sql.all<EventRow & { body: Uint8Array }>(
    `SELECT ${COLUMNS}, body FROM events WHERE id IN (?*) ORDER BY id DESC`,
    ids,
  );
  const events = await summarize(sql, rows, mostRuns, acceptedAfter);
  return rows.map((row, index) => ({
    event: events[index]!,
    request: JSON.parse(row.request) as StoredRequest,
    body: unpackBody(row.body, row.body_size),
  }));
}

export interface EventRequest {
  eventId: string;
  /** A caller who knows that no redelivery was accepted before this time spares the search for one. */
  acceptedSince?: number;
}

export async function getEvent(sql: Reader, { eventId, acceptedSince = 0 }: EventRequest) {
  return (
    await storedEvents(sql, [eventId], { mostRuns: Infinity, acceptedAfter: firstIdAt(acceptedSince) })
  ).at(0);
}

export type ListedEvent = Awaited<ReturnType<typeof summarize>>[number];
