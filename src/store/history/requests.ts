import { MAX } from 'uuid';
import { EVENT_OUTCOMES } from '../../domain/event.ts';
import { firstIdAt } from '../../domain/ids.ts';
import type { Reader } from '../driver.ts';
import { storedEvents } from './events.ts';
import type { StoredEvent } from './history.ts';
import { where } from './paging.ts';

// Stored events with their bodies, many at a time. Duplicates are left out, since an earlier event stands for each.

export interface EventRange {
  route?: string;
  since?: number;
  until?: number;
  /** An event's id. */
  before?: string;
}

const MOST_EVENTS = 200;
const MOST_BYTES = 8 * 2 ** 20;

const OUTCOMES = EVENT_OUTCOMES.filter((outcome) => outcome !== 'duplicate');

/** The indexes are in the order of time only within each outcome, so each is asked by itself. */
async function selectEach<Row>(
  sql: Reader,
  range: EventRange,
  query: (filter: string) => string,
): Promise<Row[]> {
  const { route, since, until, before } = range;
  const rows = OUTCOMES.map((outcome) => {
    const [filter, ...parameters] = where({
      'route = ?': route,
      'outcome = ?': outcome,
      'id > ?': firstIdAt(since ?? 0),
      'id < ?': before ?? (until === undefined ? undefined : firstIdAt(until)),
    });
    return sql.all<Row>(query(filter), ...parameters);
  });
  return (await Promise.all(rows)).flat();
}

export async function countEvents(sql: Reader, range: EventRange): Promise<number> {
  const rows = await selectEach<{ total: number }>(
    sql,
    range,
    (filter) => `SELECT COUNT(*) AS total FROM events ${filter}`,
  );
  return rows.reduce((sum, { total }) => sum + total, 0);
}

/** The events lack `acceptedAs`, since the search for it would read an index to its end for each batch. */
export async function readEvents(sql: Reader, range: EventRange): Promise<StoredEvent[]> {
  const sizes = await selectEach<{ id: string; body_size: number }>(
    sql,
    range,
    (filter) => `SELECT id, body_size FROM events ${filter} ORDER BY id DESC LIMIT ${MOST_EVENTS}`,
  );
  const newest = sizes.sort((a, b) => (a.id < b.id ? 1 : -1)).slice(0, MOST_EVENTS);
  let bytes = 0;
  const fitting = newest.filter((row, index) => (bytes += row.body_size) <= MOST_BYTES || index === 0);
  const ids = fitting.map(({ id }) => id);
  return storedEvents(sql, ids, { acceptedAfter: MAX });
}
