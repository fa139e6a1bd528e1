import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { startServer } from '../support/http.ts';
import {
  chatEvents,
  messagesEvents,
  responsesEvents,
  serverSent,
  SIGNATURE,
} from '../support/model-events.ts';
import { completion, sendEvents } from '../support/model.ts';
import { begin, calls, KEY, startProvider } from './support/provider.ts';
import { failure, VENDORS } from './support/vendors.ts';

test("the vendors' own clients read the stand-ins' streams", async () => {
  const said = { text: 'Looking.', reasoning: 'Hm.', calls };
  const events = { responses: responsesEvents, completions: chatEvents, messages: messagesEvents };
  const server = await startServer(({ url }, response) =>
    sendEvents(response, events[url.split('/').at(-1)](said)),
  );
  const options = { baseURL: server.url, apiKey: KEY };
  const [openai, messages] = [new OpenAI(options), [{ role: 'user', content: 'Hello' }]];
  const written = { name: 'write', arguments: calls[0].input };

  expect(
    (await openai.responses.stream({ model: 'test', input: 'Hello' }).finalResponse()).output,
  ).toMatchObject([{ encrypted_content: SIGNATURE }, { content: [{ text: 'Looking.' }] }, written]);
  expect(await openai.chat.completions.stream({ model: 'test', messages }).finalMessage()).toMatchObject({
    content: 'Looking.',
    tool_calls: [{ function: written }],
  });
  const stream = new Anthropic(options).messages.stream({ model: 'test', max_tokens: 9, messages });
  expect(await stream.finalMessage()).toMatchObject({
    stop_reason: 'tool_use',
    content: [{ signature: SIGNATURE }, { text: 'Looking.' }, { input: { text: 'Half' } }],
  });
});

describe.each(Object.entries(VENDORS))('%s', (provider, vendor) => {
  const { eventsOf } = vendor;
  const unfinished = (said) => eventsOf(said).slice(0, -vendor.ending);

  test('a whole answer has its text, calls and usage, and signed reasoning goes back with it', async () => {
    const { ask, messages, requests } = await startProvider(provider);
    const answer = await ask(eventsOf({ text: 'Schön, 日本語.', reasoning: 'Hm.', calls }));
    expect(answer).toMatchObject({
      text: 'Schön, 日本語.',
      calls: [{ name: 'write', args: { text: 'Half' } }],
      usage: { inputTokens: 10, outputTokens: 5 },
    });
    expect(requests[0].url).toMatch(vendor.path);
    expect(requests[0].headers[vendor.header]).toContain(KEY);

    const output = { type: 'text', value: 'Saved.' };
    const result = { type: 'tool-result', toolCallId: answer.calls[0].id, toolName: 'write', output };
    const saved = JSON.parse(JSON.stringify(answer.message));
    await ask(eventsOf({ text: 'Done.' }), {
      messages: [...messages, saved, { role: 'tool', content: [result] }],
    });
    expect(requests[1].text).toContain('Saved.');
    expect(requests[1].text.includes(SIGNATURE)).toBe(Boolean(vendor.signs));
  });

  test('every other finish reason is a fault, with text or with a call, and its tokens count', async () => {
    const { faultOf } = await startProvider(provider);
    for (const [finish, code] of Object.entries(vendor.ends)) {
      for (const said of [{ text: 'Half a' }, { calls }]) {
        const wasted = [];
        const fault = await faultOf(eventsOf({ ...said, finish }), {
          onWasted: (usage) => wasted.push(usage),
        });
        const usage = { inputTokens: 10, outputTokens: 5 };
        expect([finish, fault.code, wasted]).toMatchObject([finish, code, [usage]]);
      }
    }
    for (const said of vendor.refuses ? [{}, { text: 'Half a' }, { calls }] : []) {
      expect((await faultOf(eventsOf({ ...said, refusal: 'I cannot.' }))).code).toBe('refused');
    }
  });

  test('a stream that ends early, breaks, or turns into an error is a passing fault', async () => {
    const { faultOf } = await startProvider(provider);
    for (const events of [unfinished({ text: 'Half a' }), unfinished({ calls }), []]) {
      expect(await faultOf(events)).toMatchObject({ kind: 'passing', code: 'broken_off' });
      const hangUp = (response) => (begin(response, events), void response.socket.end());
      expect(await faultOf(hangUp)).toMatchObject({ kind: 'passing', code: 'network' });
      expect(await faultOf([...events, vendor.error])).toMatchObject({
        kind: 'passing',
        message: expect.stringContaining('The provider went away.'),
      });
    }
  });
});

describe('an answer that states its end more than once', () => {
  const withChoice = (events, more) =>
    events.map((event) =>
      event.choices?.[0]?.finish_reason ? { ...event, choices: [{ ...event.choices[0], ...more }] } : event,
    );
  const thenAlso = (events, finish) => events.toSpliced(-2, 0, chatEvents({ finish }).at(-3));

  test.each(['local', 'openrouter'])('%s: a later reason does not undo an earlier one', async (provider) => {
    const { ask, faultOf } = await startProvider(provider);
    const cut = thenAlso(chatEvents({ text: 'Half a', finish: 'length' }), 'stop');
    expect((await faultOf(cut)).code).toBe('output_limit');
    expect((await ask(thenAlso(chatEvents({ text: 'All.' }), ''))).text).toBe('All.');
  });

  test("OpenRouter's upstream reason counts if it is known to be a failure", async () => {
    const { ask, faultOf } = await startProvider('openrouter');
    const native = (said, reason) => withChoice(chatEvents(said), { native_finish_reason: reason });
    expect((await faultOf(native({ calls }, 'max_output_tokens'))).code).toBe('output_limit');
    expect((await faultOf(native({ text: 'Half a' }, 'refusal'))).code).toBe('refused');
    expect((await ask(native({ text: 'All.' }, 'novel'))).text).toBe('All.');

    const message = { role: 'assistant', content: 'Half a' };
    const choices = [{ index: 0, message, finish_reason: 'stop', native_finish_reason: 'MAX_TOKENS' }];
    expect((await faultOf(() => ({ json: { ...completion(message), choices } }))).code).toBe('output_limit');
  });

  test('an incomplete item fails a completed response', async () => {
    const { faultOf } = await startProvider('openai');
    const events = responsesEvents({ text: 'Half a' }).map((event) =>
      event.type === 'response.output_item.done'
        ? { ...event, item: { ...event.item, status: 'incomplete' } }
        : event,
    );
    expect((await faultOf(events)).code).toBe('output_limit');
  });
});

test('a model that falls silent is given up, before its answer or within it', async () => {
  const stalls = Object.entries(VENDORS).flatMap(([provider, { eventsOf, ending }]) => [
    [provider, () => {}],
    [provider, (response) => void begin(response, eventsOf({ text: 'Half a' }).slice(0, -ending))],
  ]);
  const faults = stalls.map(async ([provider, stall]) =>
    (await startProvider(provider, { idleTimeoutMs: 100 })).faultOf(stall),
  );
  for (const fault of await Promise.all(faults))
    expect(fault).toMatchObject({
      kind: 'passing',
      message: expect.stringContaining('sent nothing for 0.1 s'),
    });
});

// Undici counts a silence in ticks of half a second, and any stall of this thread as one tick. The stand-in
// shares the thread and writes between any two ticks, so a slow machine cannot make it look silent.
test('a model that keeps sending is not given up, though its answer takes longer than the limit', async () => {
  const { ask } = await startProvider('local', { idleTimeoutMs: 1500 });
  const events = chatEvents({ text: 'In the end.' });
  // With the connection open, the limit cannot run out before the stand-in has seen the request.
  await ask(events);
  const answer = await ask((response) => {
    begin(response, []);
    const timer = setInterval(() => {
      if (events.length > 0) return response.write(serverSent(events.splice(0, 1)));
      clearInterval(timer);
      return response.end();
    }, 400);
  });
  expect(answer.text).toBe('In the end.');
});

test('an answer in one piece is judged as a stream is', async () => {
  const { ask, faultOf } = await startProvider('local');
  const whole = (message, finish_reason) => () => ({
    json: { ...completion(message), choices: [{ index: 0, message, finish_reason }] },
  });
  expect((await ask(whole({ content: 'All.' }, 'eos'))).text).toBe('All.');
  for (const finish of [null, '', 'error'])
    expect((await faultOf(whole({ content: 'Half a' }, finish))).code).toBe('broken_off');
  expect((await faultOf(whole({ refusal: 'I cannot.' }, 'stop'))).code).toBe('refused');
  expect((await faultOf(whole({ content: 'Calling.' }, 'tool_calls'))).code).toBe('bad_answer');
  expect((await faultOf((response) => void response.end('<html>Sign in</html>'))).code).toBe('bad_answer');
  expect((await ask((response) => void response.end(serverSent(chatEvents({ text: 'All.' }))))).text).toBe(
    'All.',
  );
});

test.each(['local', 'openrouter'])(
  '%s: arguments that are not JSON do not become empty ones',
  async (provider) => {
    const { ask } = await startProvider(provider);
    const answer = await ask(chatEvents({ calls: [{ ...calls[0], input: '{"text":' }] }));
    expect(answer.calls).toEqual([{ id: 'call_1', name: 'write', args: undefined }]);
  },
);

test("a request that exceeds a minute's whole allowance is too long, and an ordinary 429 passes", async () => {
  const { faultOf } = await startProvider('openai');
  const limit = 'gpt-5.5 in organization org-1 on tokens per min (TPM): Limit 30000';
  expect(await faultOf(() => failure(429, `Request too large for ${limit}, Requested 41000.`))).toMatchObject(
    {
      kind: 'lasting',
      code: 'context_too_long',
    },
  );
  expect((await faultOf(() => failure(429, `Rate limit reached for ${limit}, Used 29000.`))).kind).toBe(
    'passing',
  );
});

test.each([
  ['openai', 'gpt-5.5', 'minimal', { reasoning: { effort: 'low' }, store: false, stream: true }],
  ['openai', 'gpt-5.5', 'max', { reasoning: { effort: 'xhigh' }, max_output_tokens: 900 }],
  ['openai', 'gpt-5-mini', 'off', { reasoning: { effort: 'minimal' } }],
  ['azure', 'reviews', 'high', { reasoning: { effort: 'high' }, max_output_tokens: 900 }],
  ['anthropic', 'claude-opus-4-6', 'adaptive', { thinking: { type: 'adaptive' }, stream: true }],
  ['anthropic', 'claude-opus-4-6', 'minimal', { output_config: { effort: 'low' } }],
  ['anthropic', 'claude-haiku-4-5', 'adaptive', { thinking: { type: 'enabled' } }],
  [
    'google',
    'gemini-3-pro-preview',
    'max',
    { generationConfig: { thinkingConfig: { thinkingLevel: 'high' } } },
  ],
  ['openrouter', 'qwen/qwen3', 'max', { reasoning: { effort: 'xhigh' } }],
  ['local', 'gpt-5.5', 'max', { reasoning_effort: 'xhigh', max_tokens: 900 }],
])('%s/%s gets the level %s as %j', async (provider, id, thinking, sent) => {
  const { ask, requests } = await startProvider(provider, { id, maxTokens: 900 });
  await ask(VENDORS[provider].eventsOf({ text: 'Done.' }), { thinking });
  expect(requests[0].json).toMatchObject(sent);
});

test("Azure's Chat Completions gets the limit on tokens under the name that it takes", async () => {
  const { ask, requests } = await startProvider('azure', { api: 'openai-completions', maxTokens: 900 });
  await ask(chatEvents({ text: 'Done.' }));
  expect([requests[0].json.max_completion_tokens, requests[0].json.max_tokens]).toEqual([900, undefined]);
});

test('a provider can ask for answers in one piece', async () => {
  const { ask, requests } = await startProvider('local', { stream: false });
  expect((await ask(() => ({ json: completion({ content: 'Done.' }) }))).text).toBe('Done.');
  expect(requests[0].json.stream).toBeUndefined();
});

test('such a provider may give no finish reason, unless its answer is empty or at its limit', async () => {
  const { ask, faultOf } = await startProvider('local', {
    stream: false,
    maxTokens: 50,
  });
  const unstated = (content, completion_tokens) => () => ({
    json: { choices: [{ message: { content } }], usage: { prompt_tokens: 10, completion_tokens } },
  });
  expect((await ask(unstated('All.', 2))).text).toBe('All.');
  expect((await faultOf(unstated(' ', 0))).code).toBe('broken_off');
  expect((await faultOf(unstated('Half a', 50))).code).toBe('output_limit');
  const choices = [{ message: { content: 'Half a' }, native_finish_reason: 'MAX_TOKENS' }];
  expect((await faultOf(() => ({ json: { choices } }))).code).toBe('output_limit');
});

test('a server that refuses streams or a level is asked without them, also the next time', async () => {
  const { ask, faultOf, requests } = await startProvider('local');
  expect((await faultOf(() => failure(500, 'Error while reading the stream'))).kind).toBe('passing');
  expect(requests.splice(0)).toHaveLength(1);
  const fussy = (_response, { json }) => {
    if (json.stream) return failure(400, 'Cannot use tools with stream');
    if (json.reasoning_effort === 'max')
      return failure(422, "reasoning_effort must be 'low', 'medium' or 'high'");
    return { json: completion({ content: 'Done.' }) };
  };
  for (const _ of [1, 2]) expect((await ask(fussy, { thinking: 'max' })).text).toBe('Done.');
  expect(requests.map(({ json }) => json.reasoning_effort)).toEqual(['max', 'max', 'high', 'high']);
});

test.each([
  ['anthropic', {}, true, 2],
  ['anthropic', {}, false, 1],
  ['anthropic', { cache: false }, true, 0],
  ['openrouter', {}, true, 2],
  ['openai', {}, true, 1],
  ['openai', { cache: false }, true, 0],
  ['local', {}, true, 0],
])(
  '%s with %j, where a later request follows (%s), asks for caching %i times',
  async (provider, settings, continues, count) => {
    const { ask, requests } = await startProvider(provider, settings);
    await ask(VENDORS[provider].eventsOf({ text: 'Done.' }), { continues, cacheKey: 'main' });
    expect(requests[0].text.match(/cache_control|prompt_cache_key/g) ?? []).toHaveLength(count);
  },
);
