import { setImmediate as letOthersRun } from 'node:timers/promises';
import { z } from 'zod';
import { integer } from '../../config/schema/values.ts';
import { SECOND } from '../../domain/clock.ts';
import { Refusal } from '../../domain/errors.ts';
import { shorten } from '../../domain/text.ts';
import type { StoredEvent } from '../../store/history/history.ts';
import { resolveFilter } from '../event-filter.ts';
import { defineOperation, found, type OperationContext } from '../operation.ts';
import { name, paging } from '../schemas/common.ts';
import { comparisonBatch, type Difference, trials } from '../schemas/comparison.ts';
import { eventFilter } from '../schemas/events.ts';
import { type CandidateConfig, changesBetween, type Comparison, decideBoth, describe } from './sides.ts';
import { likelyCostOf, obstacleTo, tryTurn, turnsOf } from './trial.ts';

// A comparison keeps no state between requests, so any node can go on with it, and to stop it is to stop asking.

const BATCH_TIME = 2 * SECOND;
const MOST_DETAILS = 200;
const MOST_ACTIONS_SHOWN = 20;
const LONGEST_TEXT = 50_000;

const candidate = z.object({
  config: z
    .string()
    .max(2 ** 20)
    .optional()
    .describe("JSON5. Its mappings and its agents' models are laid over the config in force."),
  staged: z
    .uuid()
    .optional()
    .describe('In place of `config`: a whole one that is in the home as `candidate-<id>.json`.'),
});

function open(context: OperationContext, given: CandidateConfig): Promise<Comparison> {
  if ((given.config === undefined) === (given.staged === undefined))
    throw new Refusal(400, 'invalid_request', 'Give exactly one of config and staged.');
  return context.openComparison(given);
}

/** The candidate may have secrets that the gateway does not know. Masking comes first, so that no cut halves one. */
function shown<Data>({ old, new: changed }: Comparison, data: Data): Data {
  const show = (text: string) =>
    shorten(changed.runtime.config.redact(old.runtime.config.redact(text)), LONGEST_TEXT);
  return JSON.parse(JSON.stringify(data), (_key, value: unknown) =>
    typeof value === 'string' ? show(value) : value,
  ) as Data;
}

async function compareEvent(
  { store, clock }: OperationContext,
  comparison: Comparison,
  stored: StoredEvent,
  { inDetail, isViaApi }: { inDetail: boolean; isViaApi: boolean },
): Promise<Difference | undefined> {
  const { id: eventId, receivedAt, route, name: event, runs } = stored.event;
  const decided = await decideBoth(comparison, stored, isViaApi);
  const sides = {
    old: describe(comparison.old, decided.old, receivedAt),
    new: describe(comparison.new, decided.new, receivedAt),
  };
  const changed = changesBetween(sides.old, sides.new);
  if (changed.length === 0) return undefined;
  const difference = { eventId, receivedAt, route, name: event, changed };
  if (!inDetail) return difference;

  const turns = (['old', 'new'] as const).flatMap((side) => {
    const { runtime } = comparison[side];
    const possible = turnsOf(decided[side]).filter(
      (run) => !obstacleTo(runtime, run, isViaApi && side === 'new'),
    );
    return possible.map((run) => ({ runtime, run }));
  });
  const [run] = turnsOf(decided.old);
  const usage = run && runs[0] && (await store.getRun({ runId: runs[0].id }))?.usage;
  const known = usage?.outputTokens ? { usage, run: run! } : undefined;
  for (const { actions } of [sides.old, sides.new]) actions.splice(MOST_ACTIONS_SHOWN);
  return { ...difference, sides, likelyCost: await likelyCostOf(turns, known, clock.now()) };
}

export const compareOperations = {
  compareMappings: defineOperation({
    method: 'post',
    path: '/api/mappings/compare',
    summary:
      'Put one batch of stored events through another config, newest first, and list those that would differ',
    input: candidate.extend({
      ...eventFilter.pick({ route: true, since: true, until: true }).shape,
      details: integer
        .refine((count) => count <= MOST_DETAILS, `expected at most ${MOST_DETAILS}`)
        .default(20)
        .describe(`How many of this batch's differences come with both sides; at most ${MOST_DETAILS}.`),
      cursor: paging.cursor,
    }),
    answer: comparisonBatch,
    async run(context, { config, staged, details, cursor, ...filter }) {
      const { store, clock } = context;
      await using comparison = await open(context, { config, staged });
      // The cursor fixes what an age such as "7d" is counted from.
      const [, began = clock.now(), place] = /^(\d{1,15})~(.+)$/.exec(cursor ?? '') ?? [];
      if (cursor && !place)
        throw new Refusal(400, 'invalid_request', 'cursor: expected the `next` of the batch before');
      const range = resolveFilter(filter, Number(began));
      const total = cursor ? undefined : await store.countEvents(range);

      const differences: Difference[] = [];
      const deadline = performance.now() + BATCH_TIME;
      let compared = 0;
      const answer = (next?: string) =>
        shown(comparison, { total, compared, differences, ignored: comparison.ignored, next });
      for (let before = place; ;) {
        const events = await store.readEvents({ ...range, before });
        if (events.length === 0) return answer();
        for (const stored of events) {
          const options = { inDetail: differences.length < details, isViaApi: !staged };
          const difference = await compareEvent(context, comparison, stored, options);
          if (difference) differences.push(difference);
          compared++;
          before = stored.event.id;
          if (performance.now() > deadline) return answer(`${began}~${before}`);
          // Arrivals share this thread, and none should wait for more than one event.
          await letOthersRun();
        }
      }
    },
  }),

  tryMappings: defineOperation({
    method: 'post',
    path: '/api/mappings/compare/run',
    summary: "Ask the model for a stored event's old and new replies, with no delivery, write or session",
    input: candidate.extend({ eventId: name }),
    answer: trials,
    async run(context, { eventId, ...given }, hangUp) {
      const stored = found(await context.store.getEvent({ eventId }), 'event', eventId);
      await using comparison = await open(context, given);
      const decided = await decideBoth(comparison, stored, !given.staged);
      // A trial's reply is stored nowhere, so one that nobody waits for would be paid for in vain.
      const signal = AbortSignal.any([context.stopping, hangUp]);
      const trySide = (side: 'old' | 'new') => {
        const options = { isViaApi: side === 'new' && !given.staged, signal };
        return Promise.all(
          turnsOf(decided[side]).map((turn) => tryTurn(context, comparison[side], turn, options)),
        );
      };
      const [old, changed] = await Promise.all([trySide('old'), trySide('new')]);
      return shown(comparison, { old, new: changed });
    },
  }),
};
