import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { assignIds } from '../../src/mapping/ids.ts';

const withMatch = (mapping, change) => ({ ...mapping, match: { ...mapping.match, ...change } });

/** The edits after which the manual promises that a mapping is known again. Each word is used only once. */
const EDITS = {
  none: (mapping) => mapping,
  text: (mapping, word) => ({ ...mapping, instructions: word }),
  event: (mapping, word) => withMatch(mapping, { event: word }),
  path: (mapping, word) => withMatch(mapping, { path: word }),
  rewrite: (mapping, word) => EDITS.text(EDITS.event(mapping, word), word),
  name: (mapping, word) => ({ ...mapping, id: word }),
  nameAndText: (mapping, word) => EDITS.name(EDITS.text(mapping, word), word),
  nameAndPath: (mapping, word) => EDITS.name(EDITS.path(mapping, word), word),
  unname: (mapping) => ({ ...mapping, id: undefined }),
  remove: () => undefined,
};

const edit = fc.record({ kind: fc.constantFrom(...Object.keys(EDITS)), place: fc.nat(9) });
const save = fc.record({
  edits: fc.array(edit, { minLength: 8, maxLength: 8 }),
  added: fc.array(fc.record({ path: fc.constantFrom('a', 'b'), place: fc.nat(9) }), { maxLength: 2 }),
});

test('whatever one save does to the mappings, each keeps its pause, and none gets the runs of another', async () => {
  const property = fc.property(fc.array(save, { minLength: 2, maxLength: 4 }), (saves) => {
    let words = 0;
    let [before, known] = [[], []];
    for (const { edits, added } of saves) {
      const edited = before.map(({ mapping, id }, index) => {
        const { kind, place } = edits[index];
        return { mapping: EDITS[kind](mapping, `word ${words++}`), formerId: id, place };
      });
      const fresh = added.map(({ path, place }) => ({
        mapping: EDITS.rewrite({ match: { path } }, `word ${words++}`),
        place,
      }));
      const after = [...edited, ...fresh].filter(({ mapping }) => mapping).sort((a, b) => a.place - b.place);
      const mappings = after.map(({ mapping }) => mapping);
      const assigned = assignIds(mappings, known);
      known = assigned.known;
      before = after.map((each, index) => ({ ...each, id: known[index].id }));

      const moved = before.filter(({ id, formerId }) => formerId && id !== formerId);
      const renamings = moved.map(({ id, formerId }) => ({ from: formerId, to: id }));
      expect(assigned.renamings).toEqual(expect.arrayContaining(renamings));
      expect(before.filter(({ id }) => moved.some(({ formerId }) => formerId === id))).toEqual([]);
      expect(assignIds(mappings, known)).toEqual({ known, renamings: [] });
    }
  });
  await fc.assert(property, { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 300) });
});
