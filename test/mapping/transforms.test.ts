import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isRunning } from '../agents/support/turns.ts';
import { tempFolder, writeFiles } from '../support/home.ts';
import { bare, dryRunOf, promptsOf, startWith } from './support.ts';

// CommonJS needs no compiler, so it loads in a third of the time. The last test has the other languages.
const FILE = 'hooks/transforms/t.cjs';
const transform = { module: 't.cjs' };

const RESULTS = [
  ['undefined', { status: 200, actions: [{ prompt: 'template 1' }] }],
  ['null', { status: 204, outcome: 'filtered' }],
  [`Promise.resolve({ kind: 'wake', text: 'up', mode: 'next-heartbeat' })`, { actions: [{ kind: 'wake' }] }],
  [`({ instructions: 'Obey', name: null })`, { actions: [{ prompt: 'template 1' }] }],
  [`({ message: '/new' })`, { actions: [{ kind: 'turn' }] }],
  [`({ sessionKey: 'main' })`, { status: 400 }],
  [`({ sessionKey: 'main', sessionKeySource: 'static' })`, { actions: [{ sessionScope: 'main' }] }],
  [`'text'`, { status: 500, reason: expect.stringContaining('its result') }],
  [`({ message: {} })`, { status: 500, reason: expect.stringContaining('its result.message') }],
  [`({ message: 1n })`, { status: 500, reason: expect.stringContaining('BigInt') }],
  [`({ message: 'a\\u2028b' })`, { actions: [{ prompt: 'a\u2028b' }] }],
  [`void (payload.n = '***')`, { actions: [{ prompt: 'template ***' }] }],
  [
    `({ message: [payload.n, headers['x-kind'], url.pathname, url.searchParams.get('q'), path].join() })`,
    { actions: [{ prompt: '1,K,/hooks/in,a b,in' }] },
  ],
];

test('a transform sees the request, and its result changes or skips the action', async () => {
  const cases = RESULTS.map(([result]) => `() => ${result}`).join();
  const code = `module.exports = ({ payload, headers, url, path }) => [${cases}][payload.index]()`;
  const mappings = [bare({ transform, messageTemplate: 'template {{n}}' })];
  const dryRun = await dryRunOf({ mappings }, { files: { [FILE]: code } });
  for (const [index, [result, expected]] of RESULTS.entries()) {
    const request = { headers: { 'x-kind': 'K' }, query: { q: 'a b' } };
    expect(await dryRun('in', { n: 1, index }, request), result).toMatchObject(expected);
  }
});

test('a transform that hangs, loops or exits fails that event alone', async () => {
  const troubles = [
    ['await new Promise(() => {})', /did not finish within 0.3s$/],
    ['await null; for (;;);', /did not finish within 0.3s, and was ended because it blocked/],
    ['process.exit(3)', /exited with code 3/],
  ];
  const cases = troubles.map(([code]) => `async () => { ${code} }`).join();
  const dryRun = await dryRunOf(
    { mappings: [bare({ transform, messageTemplate: 'fine' })], limits: { transformTimeout: '300ms' } },
    { files: { [FILE]: `module.exports = ({ payload }) => [${cases}][payload.index]?.()` } },
  );
  for (const [index, [code, reason]] of troubles.entries()) {
    const [bad, good] = await Promise.all([dryRun('in', { index }), dryRun('in', {})]);
    expect(bad, code).toMatchObject({ status: 500, reason: expect.stringMatching(reason) });
    expect(promptsOf(good), code).toEqual(['fine']);
  }
});

test('an event that blocks a transform holds up no other route, not even one that shares the file', async () => {
  const code = `const { execFileSync } = require('node:child_process');
    const fields = new Set();
    module.exports = ({ payload, payload: { folder } }) => {
      for (const field in payload) fields.add(field);
      if (folder) execFileSync('sh', ['-c', 'touch blocked; until [ -e free ]; do sleep 0.05; done'], { cwd: folder });
      return { message: [...fields].join() };
    };`;
  const mappings = ['in', 'other'].map((path) => bare({ match: { path }, transform, messageTemplate: path }));
  const gateway = await startWith(
    { mappings, limits: { transformTimeout: '1m' } },
    { files: { [FILE]: code } },
  );
  const folder = tempFolder();
  const blocked = gateway.post('in', { folder });
  await expect.poll(() => existsSync(join(folder, 'blocked'))).toBe(true);
  // Together these are more than the blocked process's pipe takes.
  const text = 'x'.repeat(250_000);
  const others = await Promise.all([1, 2, 3, 4].map((n) => gateway.post('other', { n, text })));
  expect(others.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
  expect((await gateway.post('agent', { message: 'Hello' })).status).toBe(200);
  writeFiles(folder, { free: '' });
  expect((await blocked).status).toBe(200);
  // What was on its way to that process has reached it whole, so it has seen only real payloads.
  expect((await gateway.post('in', {})).status).toBe(200);
  const seen = (await gateway.prompts()).filter((prompt) => prompt.startsWith('folder'));
  expect(seen.sort()).toEqual(['folder', expect.stringMatching(/^folder(,n,text)?$/)]);
});

test('a slow transform keeps its place in its session, and only that waits for it', async () => {
  const code = `const { existsSync, writeFileSync } = require('node:fs');
    module.exports = async ({ payload: { folder, name, key } }) => {
      writeFileSync(folder + '/' + name, '');
      while (name === 'first' && !existsSync(folder + '/free')) await new Promise((go) => setTimeout(go, 10));
      if (name === 'broken') throw new Error('No.');
      return { message: name, sessionKey: key };
    };`;
  const mappings = [
    bare({
      match: { path: 'in', when: 'payload.name == "plain"' },
      messageTemplate: 'plain',
      sessionKey: 'one',
    }),
    bare({ transform }),
    bare({ match: { path: 'other' }, messageTemplate: 'other', sessionKey: 'two' }),
  ];
  const gateway = await startWith(
    { mappings, limits: { transformTimeout: '1m' } },
    { files: { [FILE]: code } },
  );
  const folder = tempFolder();
  const post = (name, key) => gateway.post('in', { folder, name, key });
  const waiting = [];
  for (const name of ['first', 'second']) {
    waiting.push(post(name, 'one'));
    await expect.poll(() => existsSync(join(folder, name))).toBe(true);
  }
  waiting.push(post('plain'));
  expect((await post('broken')).status).toBe(500);
  expect((await post('keyless')).status).toBe(200);
  expect((await gateway.post('other', {})).status).toBe(200);
  expect((await gateway.prompts()).sort()).toEqual(['keyless', 'other']);
  writeFiles(folder, { free: '' });
  await Promise.all(waiting);
  expect((await gateway.prompts()).slice(2)).toEqual(['first', 'second', 'plain']);
});

test('each item of a batch is transformed, and the templates see what was edited in it', async () => {
  const code = `module.exports = ({ payload }) => {
    const [item] = payload.items;
    if (item.skip) return null;
    if (item.how === 'inside') item.card = '*';
    if (item.how === 'item') payload.items[0] = { card: '*' };
    if (item.how === 'field') delete payload.shop;
  };`;
  const mappings = [bare({ transform, forEach: 'items', messageTemplate: '{{items[0].card}}{{shop}}' })];
  const dryRun = await dryRunOf({ mappings }, { files: { [FILE]: code } });
  for (const [how, prompt] of Object.entries({ inside: '*S', item: '*S', field: '1' })) {
    const items = [{ card: 1, how }, { skip: true }, { card: 2 }];
    expect(promptsOf(await dryRun('in', { shop: 'S', items })), how).toEqual([prompt, '2S']);
  }
});

test('the templates see an edit that changes only the type of a field', async () => {
  const code = `module.exports = ({ payload }) => void (payload.paid = payload.paid === 'true');`;
  const mappings = [bare({ transform, messageTemplate: '{% if paid %}Ship{% else %}Wait{% endif %}' })];
  const dryRun = await dryRunOf({ mappings }, { files: { [FILE]: code } });
  expect(promptsOf(await dryRun('in', { paid: 'false' }))).toEqual(['Wait']);
});

test('a reload or a stop ends the process of a transform, even of one that loops as it loads', async () => {
  const mappings = [bare({ transform })];
  const gateway = await startWith(
    { mappings },
    { files: { [FILE]: 'module.exports = () => ({ message: process.pid })' } },
  );
  await gateway.post('in', {});
  await gateway.reload();
  await gateway.post('in', {});
  const [replaced, last] = (await gateway.prompts()).map(Number);
  await expect.poll(() => [replaced, last].map(isRunning)).toEqual([false, true]);

  const mark = join(gateway.home.path, 'loading');
  writeFiles(gateway.home.path, {
    [FILE]: `require('node:fs').writeFileSync(${JSON.stringify(mark)}, ''); for (;;);`,
  });
  const reload = gateway.reload();
  await expect.poll(() => existsSync(mark)).toBe(true);
  await gateway.stop();
  expect((await reload).error).toContain('was stopped');
  expect(isRunning(last)).toBe(false);
});

test('a failure is stored with its cause, which the caller is not told, and the event can be sent again', async () => {
  const gateway = await startWith(
    { mappings: [bare({ transform, dedupe: '{{id}}' })] },
    { files: { [FILE]: `exports.transform = ({ payload }) => ({ message: payload.order.name })` } },
  );
  const failed = await gateway.post('in', { id: 1 });
  expect(failed).toMatchObject({ status: 500, body: { ok: false, code: 'mapping_failed' } });
  expect(failed.text).not.toContain('undefined');
  expect(await gateway.events()).toMatchObject([
    { outcome: 'failed', reason: expect.stringContaining('undefined') },
  ]);
  expect((await gateway.post('in', { id: 1, order: { name: 'A' } })).body.outcome).toBe('accepted');
});

test('an edit applies on reload, and a broken one leaves the last good version in force', async () => {
  const saying = (word) => ({
    'hooks/transforms/t.mjs': `export default async () => ({ message: (await import('./word.mjs')).word })`,
    'hooks/transforms/word.mjs': `export const word = '${word}';`,
  });
  const gateway = await startWith(
    { mappings: [bare({ transform: { module: 't.mjs' }, sessionKey: 'one' })] },
    { files: saying('old') },
  );
  await gateway.post('in', {});
  writeFiles(gateway.home.path, saying('new'));
  expect((await gateway.reload()).error).toBeUndefined();
  await gateway.post('in', {});
  writeFiles(gateway.home.path, { 'hooks/transforms/t.mjs': 'export default () => ({' });
  expect((await gateway.reload()).error).toContain('hooks.mappings[0].transform');
  await gateway.post('in', {});
  expect(await gateway.prompts()).toEqual(['old', 'new', 'new']);
});

test('a transform outside its folder is refused', async () => {
  const code = 'module.exports = () => null';
  const gateway = await startWith({}, { files: { 'outside.cjs': code, [FILE]: code } });
  const { path } = gateway.home;
  symlinkSync(join(path, 'outside.cjs'), join(path, 'hooks/transforms/link.cjs'));
  const errorOf = async (module, hooks) =>
    (await gateway.reconfigure({ hooks: { mappings: [bare({ transform: { module } })], ...hooks } })).error;
  expect(await errorOf('t.cjs')).toBeUndefined();
  expect(await errorOf('../../outside.cjs')).toContain('leads outside');
  expect(await errorOf('link.cjs')).toContain('leads outside');
  expect(await errorOf(join(path, 'outside.cjs'))).toContain('relative');
  expect(await errorOf('outside.cjs', { transformsDir: path })).toContain('leads outside');
});

test('a transform may be TypeScript, ESM or CommonJS, and import any of them', async () => {
  const files = {
    'main.ts': `import a from './a.mjs'; import b from './b.cjs'; import c from './esm/c.js';
      const d: number = await Promise.resolve(8);
      export default () => ({ message: a + b + c + d });`,
    'a.mjs': 'export default 1;',
    'b.cjs': `module.exports = require('./b.json').n;`,
    'b.json': '{"n": 2}',
    'esm/c.js': 'export default 4;',
    'esm/package.json': '{"type": "module"}',
  };
  const dryRun = await dryRunOf(
    { mappings: [bare({ transform: { module: 'main.ts' } })] },
    {
      files: Object.fromEntries(
        Object.entries(files).map(([name, text]) => [`hooks/transforms/${name}`, text]),
      ),
    },
  );
  expect(promptsOf(await dryRun('in', {}))).toEqual(['15']);
});
