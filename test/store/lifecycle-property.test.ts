import * as fc from 'fast-check';
import { test } from 'vitest';
import { onPostgres } from '../support/storage.ts';
import { openTestStore } from '../support/store.ts';
import { createWorld } from './lifecycle-world.ts';

// oxfmt-ignore
const WEIGHTS = {
  runs: {
    arrive: 3, merge: 4, supersede: 3, redeliver: 1, claim: 8, step: 2, succeed: 3, fail: 4, suspend: 2, resume: 2,
    cancel: 1, retry: 2, crash: 1, pause: 1, editConfig: 1, wait: 3, send: 1, failSend: 1,
    // By themselves, these seldom find a run under way.
    'claim crash': 2, 'claim step suspend': 1, 'claim fail retry': 2,
  },
  // Few of those runs get as far as a reply, so here a turn is played whole, and no budget holds it.
  replies: {
    'arrive claim succeed': 2, 'supersede claim succeed': 4, supersede: 1,
    send: 9, deliver: 3, failSend: 4, resend: 2, cancelSend: 1, crash: 2, wait: 2,
  },
};

/** One session's way through the states that a short random script seldom reaches. 21 waits 20 s, and 3 fails for good. */
// oxfmt-ignore
const TOUR = [
  ['merge wait claim merge', 21], ['fail', 3], // An event comes too late for its group, which then dies.
  ['wait claim fail retry claim', 21], // That is retried while the next run is between two attempts.
  ['wait claim step crash claim suspend', 21], ['cancel', 1],
  ['claim fail', 3], ['cancel', 0], // A dead letter is dismissed.
  ['arrive claim', 0], ['cancel crash', 2],
  ['supersede claim supersede succeed', 0],
];

test.each([
  ['runs', onPostgres ? 4 : 15],
  ['replies', onPostgres ? 2 : 6],
])('whatever happens to %s, the promises hold after every step', async (focus, usualRuns) => {
  const names = Object.entries(WEIGHTS[focus]).flatMap(([name, weight]) => Array(weight).fill(name));
  const scripts = fc.array(fc.tuple(fc.constantFrom(...names), fc.nat(59)), { minLength: 60, maxLength: 60 });
  const first = await openTestStore();
  const nodes = onPostgres ? [first, await openTestStore({ storage: first.storage })] : [first];
  let worlds = 0;
  const property = fc.asyncProperty(scripts, async (script) => {
    const world = createWorld(nodes, `w${++worlds}`, focus === 'runs');
    for (const [moves, choice] of script) for (const move of moves.split(' ')) await world.play(move, choice);
    await world.settle();
  });
  // A failed script leaves its work in the store, so a shrunken one would not start from the same place.
  const numRuns = Number(process.env.PROPERTY_RUNS ?? usualRuns);
  const examples = focus === 'runs' ? [[TOUR]] : [];
  await fc.assert(property, { seed: 7, numRuns, examples, endOnFailure: true, unbiased: true });
});
