import { expect, test } from 'vitest';
import { startTestGateway } from '../support/gateway.ts';
import { movableClock } from '../support/clock.ts';
import { bare, deliverAs, dryRunOf, GITHUB, promptsOf, startWith } from './support.ts';

const each = bare({ forEach: 'items', sessionKey: 'one', messageTemplate: '{{items[0].id}} of {{batch}}' });
const batch = { batch: 'B', items: [{ id: 1 }, { id: 2 }, { id: 2 }] };
const outcomesOf = (answers) => answers.map(({ body }) => body.outcome);

test('a batch of 3 gives 3 runs, and its repeat within 5 minutes none', async () => {
  const gateway = await startWith({ mappings: [each] });
  const { body } = await gateway.post('in', batch);
  expect(body).toMatchObject({ runId: body.runIds[0], dispatched: 3, outcome: 'accepted' });
  expect((await gateway.post('in', batch)).body).toMatchObject({ runIds: body.runIds, outcome: 'duplicate' });
  expect((await gateway.post('in?attempt=2', batch)).body.outcome).toBe('duplicate');
  expect(await gateway.prompts()).toEqual(['1 of B', '2 of B', '2 of B']);
  gateway.clock.skip(6 * 60_000);
  expect((await gateway.post('in', batch)).body.outcome).toBe('accepted');
});

test('equal batches are two if a header makes their work differ, and one if only an edit does', async () => {
  const mapping = { ...each, messageTemplate: '{{headers.x-tenant}}' };
  const gateway = await startWith({ mappings: [mapping] });
  const send = async (tenant, more) =>
    (await gateway.post('in', batch, { 'x-tenant': tenant, ...more })).body.outcome;
  expect([await send('a'), await send('b')]).toEqual(['accepted', 'accepted']);
  expect(await send('b', { 'x-attempt': '2' })).toBe('duplicate');
  await gateway.reconfigure({ hooks: { mappings: [{ ...mapping, messageTemplate: 'Edited' }] } });
  expect(await send('a')).toBe('duplicate');
});

test('a batch is refused whole if it is past the limit, or if one item fails', async () => {
  const mappings = [{ ...each, sessionKey: 'hook:{{items[0].id}}' }];
  const gateway = await startWith({ mappings, limits: { maxForEachItems: 2 } });
  expect(await gateway.post('in', batch)).toMatchObject({
    status: 413,
    body: { error: expect.stringContaining('hooks.limits.maxForEachItems') },
  });
  expect((await gateway.post('in', { items: [{ id: 1 }, {}] })).status).toBe(400);
  expect((await gateway.post('in', { items: [] })).status).toBe(204);
  expect(await gateway.prompts()).toEqual([]);
});

test('a batch cannot multiply a large field without bound', async () => {
  const dryRun = await dryRunOf({ mappings: [bare({ forEach: 'items', messageTemplate: '{{large}}' })] });
  const result = await dryRun('in', { items: Array.from({ length: 1000 }, () => 0), large: 'x'.repeat(1e6) });
  expect(result).toMatchObject({ outcome: 'failed', status: 413 });
});

test('the gmail preset gives each mail an isolated turn', async () => {
  const dryRun = await dryRunOf(
    { presets: ['gmail'], gmail: { model: 'openai/small' } },
    { config: { models: { providers: { openai: { apiKey: 'model-key' } } } } },
  );
  const { actions } = await dryRun('gmail', {
    messages: [{ id: 'a', subject: 'Hi', snippet: 'Lunch?' }, { id: 'b' }],
  });
  expect(actions).toMatchObject([
    {
      sessionKey: 'hook:gmail:a',
      history: 'isolated',
      model: 'openai/small',
      prompt: expect.stringContaining('Lunch?'),
    },
    { sessionKey: 'hook:gmail:b' },
  ]);
});

test.each([
  [undefined, 2],
  ['body', 1],
])('with dedupe %s, two equal bodies in one millisecond give %i runs', async (dedupe, runs) => {
  const now = Date.now();
  const clock = { ...movableClock(), now: () => now };
  const gateway = await startWith({ mappings: [bare({ dedupe })] }, { clock });
  await Promise.all([gateway.post('in', { n: 1 }), gateway.post('in', { n: 1 })]);
  expect(await gateway.prompts()).toHaveLength(runs);
});

test('a chosen id recognises a repeat, and events that lack it are never merged', async () => {
  const gateway = await startWith({ mappings: [bare({ dedupe: '{{order.id}}' })] });
  const answers = [];
  for (const payload of [
    { order: { id: 1 } },
    { order: { id: 1 }, again: true },
    { order: { id: 2 } },
    {},
    {},
  ]) {
    answers.push(await gateway.post('in', payload));
  }
  expect(outcomesOf(answers)).toEqual(['accepted', 'duplicate', 'accepted', 'accepted', 'accepted']);
  expect((await gateway.events())[0].reason).toContain('dedupe needs order');
});

test('an idempotency key holds on a mapped path, though the template prints the time', async () => {
  const gateway = await startWith({ mappings: [bare({ messageTemplate: '{{n}} at {{now}}' })] });
  const answers = [];
  for (const n of [1, 1, 2]) {
    answers.push(await gateway.post('in', { n }, { 'idempotency-key': 'k' }));
    gateway.clock.skip(1000);
  }
  expect(outcomesOf(answers)).toEqual(['accepted', 'duplicate', 'accepted']);
});

test.each([
  [undefined, ['a', 'a'], 'duplicate'],
  [undefined, ['a', 'b'], 'accepted'],
  [false, ['a', 'a'], 'accepted'],
  ['{{after}}', ['a', 'b'], 'duplicate'],
])("with a sender's dedupe %s, the second of the deliveries %j is %s", async (dedupe, ids, outcome) => {
  const gateway = await startWith({ senders: { github: { ...GITHUB, dedupe, event: 'push.{{ref}}' } } });
  for (const deliveryId of ids) {
    await deliverAs(gateway, 'github', GITHUB, { after: 'abc', ref: 'main' }, { event: 'push', deliveryId });
  }
  expect((await gateway.events())[0]).toMatchObject({ name: 'push.main', outcome });
});

test('a burst for one session becomes one run', async () => {
  const mappings = [bare({ sessionKey: 'hook:{{id}}', messageTemplate: '{{n}}', debounce: { quiet: '1m' } })];
  const gateway = await startWith({ mappings });
  const runIds = new Set();
  for (const n of [1, 2, 3]) runIds.add((await gateway.post('in', { id: 7, n })).body.runId);
  gateway.clock.skip(61_000);
  expect(runIds.size).toBe(1);
  expect(await gateway.prompts()).toEqual([expect.stringMatching(/^1\D+2\D+3$/)]);
});

test("a mapping narrows the agent's tools", async () => {
  const gateway = await startWith(
    { mappings: [bare({ tools: ['file_read', 'subagent_spawn'] })] },
    { config: { agents: { defaults: { tools: { allow: ['file_read', 'file_write'] } } } } },
  );
  await gateway.post('in', {});
  await gateway.drained();
  expect(gateway.model.calls[0].json.tools.map((tool) => tool.function.name)).toEqual(['file_read']);
});

test.each([
  ['github', ['issues', 'label'], 'duplicate'],
  ['shopify', ['orders/create', 'orders/paid'], 'accepted'],
  ['shopify', ['orders/paid', 'Orders/Paid'], 'duplicate'],
])('with dedupe by body, the second of the equal %s bodies %j is %s', async (type, events, outcome) => {
  const sender = { ...GITHUB, type, dedupe: 'body' };
  const gateway = await startWith({ senders: { in: sender } });
  for (const event of events) await deliverAs(gateway, 'in', sender, { id: 1 }, { event });
  expect((await gateway.events())[0].outcome).toBe(outcome);
});

test('ids that differ only past the cut of a printed object stay apart', async () => {
  const mappings = [bare({ dedupe: '{{order}}' })];
  const gateway = await startWith({ mappings, limits: { maxObjectChars: 5 } });
  const answers = [];
  for (const id of [1, 2, 2]) answers.push(await gateway.post('in', { order: { id } }));
  expect(outcomesOf(answers)).toEqual(['accepted', 'accepted', 'duplicate']);
});

test('the gmail path takes a backlog that other paths would refuse', async () => {
  const gateway = await startTestGateway({ config: { hooks: { presets: ['gmail'] } } });
  const backlog = {
    message: 'Hello',
    messages: [{ id: 'a', subject: 'Hi' }],
    padding: 'x'.repeat(5_000_000),
  };
  expect((await gateway.post('gmail', backlog)).status).toBe(200);
  expect((await gateway.post('agent', backlog)).status).toBe(413);
});

test('a body that is a list gives a run for each item, and a field named payload still does', async () => {
  const mappings = [
    bare({ forEach: 'payload', messageTemplate: '{{payload[0].event}}{{payload.payload[0].event}}' }),
    { match: { path: 'named' }, forEach: 'events' },
  ];
  const dryRun = await dryRunOf({ mappings, limits: { maxForEachItems: 2 } });
  const items = [{ event: 'opened' }, { event: 'bounced' }];
  expect(promptsOf(await dryRun('in', items))).toEqual(['opened', 'bounced']);
  expect(promptsOf(await dryRun('in', { payload: items }))).toEqual(['opened', 'bounced']);
  expect(await dryRun('in', [])).toMatchObject({ status: 204 });
  expect(await dryRun('in', [1, 2, 3])).toMatchObject({ status: 413 });
  expect((await dryRun('named', items)).reason).toContain('write forEach: "payload"');
});
