import { describe, expect, test } from 'vitest';
import { startServer } from '../support/http.ts';
import { completion, startModel } from '../support/model.ts';
import { startAgent } from './support/turns.ts';

const KEY = 'sk-model-key-0123456789';
const anthropicMessage = (content, stop_reason = 'end_turn') => ({
  type: 'message',
  id: 'msg',
  role: 'assistant',
  content,
  stop_reason,
  usage: { input_tokens: 10, output_tokens: 5 },
});

const STYLES = [
  {
    api: 'openai-completions',
    id: 'gpt-test',
    path: '/chat/completions',
    credential: { authorization: `Bearer ${KEY}` },
    reply: (content) => completion({ content }),
    thinking: { reasoning_effort: 'high' },
    quota: { type: 'insufficient_quota', message: 'You exceeded your current quota' },
    overflow: {
      code: 'context_length_exceeded',
      message: "This model's maximum context length is 8192 tokens",
    },
  },
  {
    api: 'anthropic-messages',
    id: 'claude-sonnet-4-5',
    path: '/v1/messages',
    credential: { 'x-api-key': KEY },
    reply: (text) => anthropicMessage([{ type: 'text', text }]),
    thinking: { thinking: { type: 'enabled' } },
    quota: { message: 'You exceeded your limit', details: { error_code: 'enforced_spend_limit_reached' } },
    overflow: {
      type: 'invalid_request_error',
      message: 'prompt is too long: 210000 tokens > 200000 maximum',
    },
  },
];

const failure = (status, error = { message: 'No.' }, headers) => ({ status, headers, json: { error } });

async function startWith({ api, id, reply }, handle = () => undefined, options = {}) {
  const server = await startServer((request, response) => {
    const answer = handle(server.requests.length, request, response);
    return answer === 'handled' ? undefined : (answer ?? { json: reply('Done.') });
  });
  const gateway = await startAgent({
    ...options,
    agent: { model: `remote/${id}`, ...options.agent },
    config: { models: { providers: { remote: { baseUrl: server.url, apiKey: KEY, api } } } },
  });
  return { ...gateway, requests: server.requests };
}

describe.each(STYLES)('$api, on a server that does not stream', (style) => {
  test('a turn sends the key, the thinking level and the prompt, and records usage', async () => {
    const gateway = await startWith(style);
    const run = await gateway.turn({ message: 'Ping', thinking: 'High' });
    expect(run).toMatchObject({ status: 'ok', reply: 'Done.', usage: { inputTokens: 10, outputTokens: 5 } });
    expect(gateway.requests).toMatchObject([
      { url: style.path, headers: style.credential, json: { model: style.id, ...style.thinking } },
    ]);
    expect(gateway.requests[0].text).toContain('Ping');
    expect(gateway.requests[0].json.tools).toBeUndefined();
  });

  test('a passing 429 is tried again no sooner than it asks', async () => {
    const times = [];
    const gateway = await startWith(style, (count) => {
      times.push(gateway.clock.now());
      return count === 1 ? failure(429, { message: 'Slow down' }, { 'retry-after': '90' }) : undefined;
    });
    expect((await gateway.settle(await gateway.begin())).status).toBe('ok');
    expect(times).toHaveLength(2);
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(90_000);
  });

  test('a 429 for an empty quota holds the agent until it clears', async () => {
    let isEmpty = true;
    const gateway = await startWith(style, () => (isEmpty ? failure(429, style.quota) : undefined));
    const runId = await gateway.begin();
    await expect.poll(gateway.holds).toEqual([expect.stringContaining('You exceeded')]);
    isEmpty = false;
    expect((await gateway.settle(runId)).status).toBe('ok');
    expect(await gateway.holds()).toEqual([]);
  });

  test('an empty quota holds the agent when it is reported inside a 200', async () => {
    const gateway = await startWith(style, () => failure(200, style.quota));
    await gateway.begin();
    await expect.poll(gateway.holds).toEqual([expect.stringContaining('You exceeded')]);
  });

  test("an error that quotes a payload's talk of quotas does not hold the agent", async () => {
    const gateway = await startWith(style, (_count, { text }) => failure(400, { message: `Bad: ${text}` }));
    expect((await gateway.turn({ message: 'Bug: insufficient_quota' })).status).toBe('error');
    expect(await gateway.holds()).toEqual([]);
  });

  test.each([
    ['a 529', () => failure(529)],
    ['an error inside a 200', () => failure(200)],
    ['a dropped connection', (response) => response.destroy() && 'handled'],
    ['half an answer', (response) => (response.write('{"id', () => response.destroy()), 'handled')],
  ])('%s is passing, so it outlasts three attempts', async (_name, fail) => {
    const gateway = await startWith(style, (count, _request, response) =>
      count <= 3 ? fail(response) : undefined,
    );
    expect((await gateway.settle(await gateway.begin())).status).toBe('ok');
    expect(gateway.requests).toHaveLength(4);
  });

  test('a hang is cut off at the time limit, three times in all', async () => {
    const gateway = await startWith(style, () => (gateway.clock.advance(20_000), 'handled'));
    const run = await gateway.settle(await gateway.begin({ timeoutSeconds: 20 }));
    expect(run).toMatchObject({ status: 'error', error: expect.stringContaining('within 20 s') });
    expect(gateway.requests).toHaveLength(3);
  });

  test('a 400 is a dead letter at once, whose error holds no key', async () => {
    const gateway = await startWith(style, () => failure(400, { message: `Bad request with ${KEY}` }));
    expect((await gateway.turn()).error).toMatch(/answered 400: Bad request with \[redacted\]/);
    expect(gateway.requests).toHaveLength(1);
  });

  test("a model that one run chose cannot hold the agent's other runs", async () => {
    const gateway = await startWith(style, (_count, { json }) =>
      json.model === 'typo' ? failure(404) : undefined,
    );
    expect(await gateway.turn({ model: 'typo' })).toMatchObject({
      status: 'error',
      error: expect.stringContaining('remote/typo'),
    });
    expect(await gateway.holds()).toEqual([]);
    expect((await gateway.turn()).status).toBe('ok');
  });

  test('a prompt that is too long is sent again with less history', async () => {
    const gateway = await startWith(style, (_count, { text }) =>
      text.match(/note \d/g).length > 3 ? failure(400, style.overflow) : undefined,
    );
    for (const number of [1, 2, 3, 4, 5]) {
      expect((await gateway.turn({ message: `note ${number}`, sessionKey: 'hook:a' })).status).toBe('ok');
    }
    expect(gateway.requests.at(-1).text.match(/note \d/g)).toEqual(['note 3', 'note 4', 'note 5']);
    const alone = await gateway.turn({ message: 'note 1 note 2 note 3 note 4', sessionKey: 'hook:a' });
    expect(alone).toMatchObject({ status: 'error', error: expect.stringContaining(style.overflow.message) });
  });
});

test.each([
  ['<think>\nPrivate.\n</think>\n\nPublic.', 'Public.'],
  ['<think>Nothing to do.</think>NO_REPLY', ''],
  ['<think>One.</think>\n<think>Two.</think>Public.', 'Public.'],
  ['Strip <think>this</think> tag.', 'Strip <think>this</think> tag.'],
])('reasoning that opens an answer is no part of the reply: %j', async (answer, reply) => {
  const gateway = await startAgent({ model: await startModel(() => answer) });
  expect((await gateway.turn()).reply).toBe(reply);
});

const UNENDED = ['<think>First I will', '<think>First.</think><think>Then I will'];

test.each(UNENDED)('an answer that ends within its reasoning is asked for again: %j', async (unended) => {
  const model = await startModel(() => (model.calls.length === 1 ? unended : 'Done.'));
  const gateway = await startAgent({ model });
  const runId = await gateway.begin();
  await expect.poll(() => (gateway.clock.skip(60_000), model.calls.length)).toBe(2);
  expect(await gateway.finished(runId)).toMatchObject({ status: 'ok', reply: 'Done.' });
});

test('cancelling a run hangs up on the model', async () => {
  let closed = false;
  const model = await startModel((_call, response) => void response.on('close', () => (closed = true)));
  const gateway = await startAgent({ model });
  const runId = await gateway.begin({ sessionKey: 'hook:a' });
  await expect.poll(() => model.calls.length).toBe(1);
  await gateway.begin({ message: '/stop', sessionKey: 'hook:a' });
  expect((await gateway.finished(runId)).status).toBe('cancelled');
  await expect.poll(() => closed).toBe(true);
});
