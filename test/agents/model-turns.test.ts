import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { withSteadyStart } from '../../src/agents/history.ts';
import { writeFiles } from '../support/home.ts';
import { startServer } from '../support/http.ts';
import { chatEvents, messagesEvents, SIGNATURE } from '../support/model-events.ts';
import { sendEvents, startModel } from '../support/model.ts';
import { startAgent } from './support/turns.ts';
import { failure, toolCall, VENDORS } from './support/vendors.ts';

const providerAt = ({ url }, api) => ({ baseUrl: url, apiKey: 'sk-0123456789', api });
const READ = { reasoning: 'Look first.', calls: [toolCall('file_read', { path: 'a.txt' }, 'toolu:1')] };
const reading = { tools: { allow: ['file_read', 'file_write'] } };
const files = { 'workspace/a.txt': 'alpha', 'workspace/AGENTS.md': 'Old rules.' };

test('no cut or refused answer ends ok, reaches a channel, runs a tool or enters the history', async () => {
  let events;
  const server = await startServer((_request, response) => sendEvents(response, events));
  const channel = await startServer();
  const providers = Object.fromEntries(
    Object.entries(VENDORS).map(([name, { api }]) => [name, providerAt(server, api)]),
  );
  const channels = { team: { type: 'webhook', url: channel.url, secret: 'channel-secret-0123456789' } };
  const gateway = await startAgent({
    files,
    agent: { ...reading, model: 'local/test' },
    config: { models: { providers }, channels },
  });
  const turn = (model) => gateway.turn({ model, sessionKey: 'hook:a', channel: 'team' });
  const calls = [toolCall('file_write', { path: 'a.txt', content: 'Half a' })];
  const errors = { output_limit: /Raise its maxTokens/, refused: /refused to answer/ };

  for (const [provider, { id, eventsOf, ends }] of Object.entries(VENDORS)) {
    for (const [finish, code] of Object.entries(ends).slice(0, 2)) {
      events = eventsOf({ text: 'Half a', calls, finish });
      expect(await turn(`${provider}/${id}`)).toMatchObject({
        status: 'error',
        error: expect.stringMatching(errors[code]),
        usage: { inputTokens: 10, outputTokens: 5 },
      });
    }
  }
  events = chatEvents({ text: 'Whole.' });
  await turn();
  await expect.poll(() => channel.requests.filter(({ text }) => text.includes('Whole.'))).toHaveLength(1);
  expect([server.requests.at(-1), ...channel.requests].filter(({ text }) => text.includes('Half a'))).toEqual(
    [],
  );
  expect(readFileSync(`${gateway.home.path}/workspace/a.txt`, 'utf8')).toBe('alpha');
});

/** As Anthropic does, it refuses signed reasoning if anything before it is not what it was. */
async function startClaude(...answers) {
  let signedAfter;
  const server = await startServer(({ json, text, headers }, response) => {
    const at = json.messages.findIndex(({ content }) => content.some(({ type }) => type === 'thinking'));
    const before = [
      headers['x-api-key'],
      json.system,
      json.tools,
      at < 0 ? json.messages : json.messages.slice(0, at),
    ];
    const prefix = JSON.stringify(before, (key, value) => (key === 'cache_control' ? undefined : value));
    if (text.includes(SIGNATURE) && prefix !== signedAfter)
      return failure(
        400,
        'Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
      );
    const answer = answers.shift() ?? { text: 'Done.' };
    if (typeof answer === 'function') return answer();
    if (answer.reasoning) signedAfter = prefix;
    return sendEvents(response, messagesEvents(answer));
  });
  return {
    ...server,
    config: { models: { providers: { claude: providerAt(server, 'anthropic-messages') } } },
  };
}

const CLAUDE = { ...reading, model: 'claude/claude-sonnet-5-5', thinking: 'low' };

test('a resumed turn keeps its system prompt, history and list of tools, but cannot use a tool that has gone', async () => {
  const write = { calls: [toolCall('file_write', { path: 'a.txt', content: 'beta' }, 'toolu_2')] };
  const outage = async () => {
    writeFiles(gateway.home.path, { 'workspace/AGENTS.md': 'New rules.' });
    await gateway.reconfigure({
      agents: { defaults: { tools: { deny: ['file_write'] } } },
      models: { providers: { claude: { models: [{ id: 'claude-sonnet-5-5', contextWindow: 10 }] } } },
    });
    return failure(529);
  };
  const claude = await startClaude({ text: 'Noted.' }, READ, outage, write);
  const gateway = await startAgent({ files, agent: CLAUDE, config: claude.config });
  await gateway.turn({ sessionKey: 'hook:a' });
  const run = await gateway.settle(await gateway.begin({ sessionKey: 'hook:a' }));

  expect(run).toMatchObject({ status: 'ok', usage: { inputTokens: 30 } });
  const [, , interrupted, resumed, last] = claude.requests;
  expect(resumed.text).toBe(interrupted.text);
  expect(resumed.text).toMatch(new RegExp(`Old rules.*Noted.*${SIGNATURE}.*alpha`));
  expect(last.text).toContain('There is no tool \\"file_write\\"');
});

test('reasoning that the provider no longer takes back is left out, and no tool runs again', async () => {
  const outage = async () => {
    writeFiles(gateway.home.path, { 'workspace/a.txt': 'changed' });
    await gateway.reconfigure({ models: { providers: { claude: { apiKey: 'sk-another-account' } } } });
    return failure(529);
  };
  const claude = await startClaude(READ, outage);
  const gateway = await startAgent({ files, agent: CLAUDE, config: claude.config });
  expect((await gateway.settle(await gateway.begin())).reply).toBe('Done.');
  expect(claude.requests.at(-1).json.messages.slice(1)).toMatchObject([
    { content: [{ type: 'tool_use', id: 'c00000000' }] },
    { content: [{ type: 'tool_result', tool_use_id: 'c00000000', content: 'alpha' }] },
  ]);
});

test('a turn without a tool call saves no step', async () => {
  const gateway = await startAgent({ model: await startModel(), agent: reading });
  const { runId } = await gateway.turn();
  expect(
    (await gateway.admin(`/api/runs/${runId}`)).body.steps.filter(({ title }) => /model/.test(title)),
  ).toEqual([]);
});

test('a fallback takes over in mid-turn, and the first model is asked again after a minute', async () => {
  const claude = await startClaude(READ, () => failure(529));
  const model = await startModel(() => 'Fell back.');
  const gateway = await startAgent({
    model,
    files,
    agent: { ...CLAUDE, fallbacks: ['local/test'] },
    config: claude.config,
  });
  const { runId, reply } = await gateway.turn();
  expect((await gateway.admin(`/api/runs/${runId}`)).body).toMatchObject({
    attempts: 1,
    model: 'local/test',
  });
  expect(JSON.stringify(model.calls[0].json)).not.toMatch(/Look first|toolu/);
  expect([reply, model.calls[0].json.messages.at(-1).content]).toEqual(['Fell back.', 'alpha']);

  expect([(await gateway.turn()).reply, claude.requests.length]).toEqual(['Fell back.', 2]);
  gateway.clock.advance(60_000);
  expect((await gateway.turn()).reply).toBe('Done.');
});

test('fallbacks cover a model that is down, and nothing else', async () => {
  let answers;
  const model = await startModel(({ json }) => answers[json.model] ?? 'Done.');
  const list = [{ id: 'main' }, { id: 'private', model: 'local/own' }];
  const gateway = await startAgent({
    model,
    agent: { fallbacks: ['local/spare'] },
    config: { agents: { list } },
  });
  const begin = (next, body) => {
    answers = next;
    model.calls.length = 0;
    gateway.clock.advance(60_000);
    return gateway.begin(body);
  };
  const outcome = async (...given) => [
    (await gateway.finished(await begin(...given))).status,
    ...model.calls.map(({ json }) => json.model),
  ];

  expect(await outcome({ test: failure(401) })).toEqual(['ok', 'test', 'spare']);
  expect(await outcome({ test: failure(400) })).toEqual(['error', 'test']);
  expect(await outcome({ chosen: failure(401) }, { model: 'chosen' })).toEqual(['error', 'chosen']);

  // While one model may come back, the run waits, whatever the other says.
  for (const [test, spare] of [
    [503, 400],
    [401, 503],
  ]) {
    const runId = await begin({ test: failure(test), spare: failure(spare) });
    await expect.poll(() => gateway.errorOf(runId)).toMatch(/test answered.*\n.*spare answered/);
    expect(await gateway.holds()).toEqual([]);
    answers = {};
    expect((await gateway.settle(runId)).status).toBe('ok');
  }

  await begin({ own: failure(401) }, { agentId: 'private' });
  await expect.poll(gateway.holds).toEqual([expect.stringMatching(/own answered 401: No\.$/)]);
  await begin({ test: failure(401), spare: failure(402) });
  await expect.poll(gateway.holds).toContainEqual(expect.stringMatching(/401.*402/s));
});

test('a run waits for credit if its model is gone, and the fallback affords only a test question', async () => {
  const model = await startModel(({ json, prompt }) => {
    if (json.model === 'test') return failure(404);
    return prompt.includes('Long') ? failure(402) : 'OK';
  });
  const gateway = await startAgent({ model, agent: { fallbacks: ['local/spare'] } });
  const runId = await gateway.begin({ message: 'Long' });
  await expect.poll(() => gateway.errorOf(runId)).toMatch(/404.*402/s);
  expect(await gateway.holds()).toHaveLength(1);
});

test('a fallback with a smaller window gets less history', async () => {
  const model = await startModel(({ json, prompt, text }) => {
    if (json.model === 'test') return prompt.includes('First') ? 'Noted.' : failure(503);
    return text.includes('First') ? failure(400, 'prompt is too long') : 'Fell back.';
  });
  const gateway = await startAgent({ model, agent: { fallbacks: ['local/spare'] } });
  await gateway.turn({ message: 'First', sessionKey: 'hook:a' });
  expect((await gateway.turn({ sessionKey: 'hook:a' })).reply).toBe('Fell back.');
});

test('a huge reply is cut in the history, and the turns before it are kept', async () => {
  const model = await startModel(({ prompt }) =>
    prompt.includes('Second') ? `Start ${'x'.repeat(15e6)} end.` : 'Short.',
  );
  const gateway = await startAgent({ model });
  for (const message of ['First', 'Second', 'Third']) await gateway.turn({ message, sessionKey: 'hook:a' });
  const { text } = model.calls.at(-1);
  expect(text.replaceAll(/x{9,}/g, '…')).toMatch(
    /First.*Short\..*Second.*Start …\n\[Cut: the middle of this text\.\]\n… end\..*Third/s,
  );
  expect(text.length).toBeLessThan(150_000);
});

test('a history that has outgrown the window begins at the same turn for several turns', () => {
  const startAfter = (total) => withSteadyStart([...Array(total).keys()].slice(-16), total)[0];
  expect([16, 17, 18, 19, 20, 21].map(startAfter)).toEqual([0, 4, 4, 4, 4, 8]);
});
