import { expect, test } from 'vitest';
import { assignIds } from '../../src/mapping/ids.ts';

const on = (path, instructions, event) => ({ match: { path, event }, instructions });
const [opened, closed, orders] = [
  on('github', 'Review.', 'opened'),
  on('github', 'Thank.', 'closed'),
  on('orders', 'Check.'),
];

/** The ids under the last of these configs, each of which was in force in turn. */
const idsAfter = (...configs) =>
  configs
    .reduce(({ known }, mappings) => assignIds(mappings, known), { known: [] })
    .known.slice(0, configs.at(-1).length)
    .map(({ id }) => id.replace('mapping-', ''));

test.for([
  ['one is inserted above', [on('new', 'New.'), opened, closed], ['3', '1', '2']],
  [
    'one is inserted above, on the same path',
    [on('github', 'New.', 'edited'), opened, closed],
    ['3', '1', '2'],
  ],
  ['they change places', [closed, opened], ['2', '1']],
  ['one is edited and moved', [closed, { ...opened, instructions: 'Look.' }], ['2', '1']],
  ["one's match is edited", [closed, on('github', 'Review.', 'reopened')], ['2', '1']],
  ['one is rewritten whole', [on('github', 'Look.', 'reopened'), closed], ['1', '2']],
  ['one is replaced by another on a new path', [orders, closed], ['3', '2']],
  ['one takes the id of another', [{ ...orders, id: 'mapping-1' }, opened, closed], ['1', '3', '2']],
])('mappings keep their ids when %s', ([, edited, ids]) => {
  expect(idsAfter([opened, closed], edited)).toEqual(ids);
});

test('a removed mapping gets its id back, and no other inherits it', () => {
  expect(idsAfter([opened], [], [closed])).toEqual(['2']);
  expect(idsAfter([opened], [], [closed], [closed, opened])).toEqual(['2', '1']);
});

test('where an edit leaves open which mapping is the old one, each is taken for its successor', () => {
  const { known } = assignIds([opened, orders], []);
  const edited = assignIds(
    [on('github', 'New.', 'edited'), on('github', 'Look.', 'reopened'), orders],
    known,
  );
  expect(edited.known.map(({ id }) => id)).toEqual(['mapping-3', 'mapping-4', 'mapping-2', 'mapping-1']);
  expect(edited.renamings).toEqual([
    { from: 'mapping-1', to: 'mapping-3' },
    { from: 'mapping-1', to: 'mapping-4' },
  ]);
});

test('a mapping that might be either of two gets the id of neither', () => {
  expect(idsAfter([opened, closed], [on('github', 'Look.', 'reopened')])).toEqual(['3']);
});

test('mappings that can be told apart, or that have not changed, take nothing from each other', () => {
  const { known } = assignIds([opened, opened, closed], []);
  const edited = [on('github', 'New.', 'edited'), opened, opened, { ...closed, instructions: 'Look.' }];
  expect(assignIds(edited, known).renamings).toEqual([]);
});

test('a mapping that is edited takes nothing from one with the same match that was removed earlier', () => {
  const both = assignIds([{ ...opened, continue: true }, opened], []);
  const { known } = assignIds([opened], both.known);
  expect(assignIds([{ ...opened, instructions: 'Look.' }], known).renamings).toEqual([]);
});

test('a mapping whose match is edited keeps its pause, even if it is then taken for another', () => {
  const edited = { ...closed, match: opened.match };
  const { known } = assignIds([closed], assignIds([opened, closed], []).known);
  expect(assignIds([edited], known).renamings).toEqual([
    { from: 'mapping-1', to: 'mapping-3' },
    { from: 'mapping-2', to: 'mapping-3' },
  ]);

  const added = on('github', 'New.', 'closed');
  expect(assignIds([added, edited], assignIds([closed], []).known).renamings).toEqual([
    { from: 'mapping-1', to: 'mapping-2' },
    { from: 'mapping-1', to: 'mapping-3' },
  ]);
});

const named = (id, mapping = opened) => ({ ...mapping, id });

test('a mapping whose id is taken away again has its first one', () => {
  expect(idsAfter([opened], [named('a')], [opened])).toEqual(['1']);
});

test.for([
  ['its path changes too', [named('b', { ...opened, match: orders.match })]],
  ['another takes its former id', [named('b'), named('a', orders)]],
])('a renamed mapping keeps its pause when %s', ([, edited]) => {
  expect(assignIds(edited, assignIds([named('a')], []).known).renamings).toEqual([{ from: 'a', to: 'b' }]);
});

test('mappings that differ only in their paths take nothing from each other when those change', () => {
  const at = (...paths) => paths.map((path, index) => named(`m${index}`, on(path, 'Check.')));
  expect(assignIds(at('c', 'd'), assignIds(at('a', 'b'), []).known).renamings).toEqual([]);
});

test.for([
  ['is added', opened, named('a'), [{ from: 'mapping-1', to: 'a' }]],
  [
    'is changed, with its text',
    named('a'),
    named('b', { ...opened, instructions: 'Look.' }),
    [{ from: 'a', to: 'b' }],
  ],
  ['is removed', named('a'), opened, [{ from: 'a', to: 'mapping-1' }]],
  ['is the one that it had', opened, named('mapping-1'), []],
  ['belongs to another mapping on the path', named('a'), named('b', closed), []],
])('a renaming is noticed once, or not at all, when an id %s', ([, before, after, renamings]) => {
  const edited = assignIds([after], assignIds([before], []).known);
  expect(edited.renamings).toEqual(renamings);
  expect(assignIds([after], edited.known)).toEqual({ known: edited.known, renamings: [] });
});
