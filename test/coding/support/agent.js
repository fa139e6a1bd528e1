// An ACP agent that does what its prompt says. The last line of the form `DO [["sh", "ls"], ["say", "Done"]]`
// lists its steps. It writes the protocol by hand, so that it can also break it.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const { CONTINUES = 'resume', STATE = process.env.HOME, AT_START } = process.env;
const write = (text) => new Promise((resolve) => process.stdout.write(text, resolve));
const send = (message) => write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const never = new Promise(() => {});
const asked = new Map();
const chosen = {};
let cancelled = Promise.withResolvers();
let session;

const fileOf = (sessionId) => join(STATE, `${sessionId}.jsonl`);
const promptsOf = (sessionId) =>
  readFileSync(fileOf(sessionId), 'utf8').split('\n').slice(0, -1).map(JSON.parse);
const update = (fields) =>
  send({ method: 'session/update', params: { sessionId: session.sessionId, update: fields } });
const say = (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });

function ask(method, params) {
  const id = randomUUID();
  void send({ id, method, params: { sessionId: session.sessionId, ...params } });
  return new Promise((resolve) => asked.set(id, resolve));
}

async function callTool(kind, title, rawInput, work) {
  const toolCall = { toolCallId: randomUUID(), kind, title, rawInput };
  await update({ sessionUpdate: 'tool_call', status: 'pending', ...toolCall });
  const options = ['allow_always', 'allow_once', 'reject_once'].map((id) => ({
    optionId: id,
    kind: id,
    name: id,
  }));
  const { outcome } = (await ask('session/request_permission', { toolCall, options })).result;
  if (outcome.outcome === 'cancelled') return { stopReason: 'cancelled' };
  const text = outcome.optionId === 'allow_once' ? await work() : outcome.optionId;
  const content = [{ type: 'content', content: { type: 'text', text } }];
  await update({
    sessionUpdate: 'tool_call_update',
    toolCallId: toolCall.toolCallId,
    status: 'completed',
    content,
  });
  return text;
}

async function mcp(method, params, authorization) {
  const [{ url, headers }] = session.mcpServers;
  const response = await fetch(url, {
    method: 'POST',
    headers: {
      authorization: authorization ?? headers[0].value,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  return response.ok ? JSON.parse(/\{.*\}/.exec(await response.text())[0]).result : String(response.status);
}

/** A step's result is a text for the reply, or an object that ends the turn. */
const STEPS = {
  say: (text) => say(text).then(() => undefined),
  sh: (command) =>
    callTool('execute', command, { command }, () => {
      const { stdout, stderr, status } = spawnSync('sh', ['-c', command], { encoding: 'utf8' });
      return status === 0 ? stdout.trim() : `failed: ${stderr.trim()}`;
    }),
  read: (path) => callTool('read', `Read ${path}`, { path }, () => readFileSync(path, 'utf8')),
  post: (url, key = '', headers = { 'x-api-key': 'KEY' }) =>
    new Promise((resolve) => {
      // Importing these at the top would double the time that this program takes to start.
      const { request } = process.getBuiltinModule(url.startsWith('https') ? 'node:https' : 'node:http');
      const filled = JSON.parse(JSON.stringify(headers).replaceAll('KEY', process.env[key] ?? ''));
      request(url, { method: 'POST', headers: filled })
        .on('response', (response) => resolve(String(response.resume().statusCode)))
        .on('error', () => resolve('failed'))
        .end(process.env[key]);
    }),
  tool: async (name, args) => (await mcp('tools/call', { name, arguments: args })).content[0].text,
  toolsAs: (authorization) => mcp('tools/list', {}, authorization),
  tools: async () => (await mcp('tools/list', {})).tools.map(({ name }) => name).join(),
  prompts: () => JSON.stringify(promptsOf(session.sessionId)),
  chosen: () => JSON.stringify(chosen),
  now: () => String(Date.now()),
  request: async (method, params) => String((await ask(method, params)).error.code),
  cost: (amount) =>
    update({ sessionUpdate: 'usage_update', used: 1, size: 9, cost: { amount, currency: 'USD' } }).then(
      () => undefined,
    ),
  end: (answer) => answer,
  fail: (error) => Promise.reject(error),
  write: (text, times = 1) => write(text.repeat(times)).then(() => never),
  async flood(fields) {
    for (;;) await update({ toolCallId: randomUUID(), ...fields });
  },
  crash(words) {
    process.stderr.write(words);
    process.exit(3);
  },
  hang() {
    process.on('SIGTERM', () => {});
    setInterval(() => {}, 1000);
    return never;
  },
  /** Waits to be cancelled, and leaves a file to show that it was. */
  wait: () => cancelled.promise.then(() => (writeFileSync('cancelled', ''), { stopReason: 'cancelled' })),
  onAttempt: (attempt, step, ...args) =>
    Number(process.env.HOOKGATE_ATTEMPT) === attempt ? STEPS[step](...args) : undefined,
};

const offers = {
  modes: {
    currentModeId: 'auto',
    availableModes: ['auto', 'default', 'plan'].map((id) => ({ id, name: id })),
  },
  configOptions: [
    {
      id: 'llm',
      name: 'Model',
      category: 'model',
      type: 'select',
      currentValue: 'small',
      options: ['small', 'large'].map((value) => ({ value, name: value })),
    },
  ],
};

function reopen(params) {
  if (!existsSync(fileOf(params.sessionId))) throw { code: -32002, message: 'No such session' };
  session = params;
  return offers;
}

const METHODS = {
  async initialize() {
    if (AT_START) await STEPS[JSON.parse(AT_START)[0]](...JSON.parse(AT_START).slice(1));
    const sessionCapabilities = CONTINUES === 'resume' ? { resume: {} } : {};
    const agentCapabilities = {
      loadSession: CONTINUES === 'load',
      sessionCapabilities,
      mcpCapabilities: { http: true },
    };
    return { protocolVersion: 1, agentCapabilities };
  },
  'session/new'(params) {
    session = { ...params, sessionId: randomUUID() };
    writeFileSync(fileOf(session.sessionId), '');
    return { sessionId: session.sessionId, ...offers };
  },
  'session/resume': reopen,
  async 'session/load'(params) {
    reopen(params);
    await say('A replayed answer.');
    return offers;
  },
  'session/set_mode': ({ modeId }) => ((chosen.mode = modeId), {}),
  'session/set_config_option': ({ configId, value }) => ((chosen[configId] = value), offers),
  'session/cancel': () => cancelled.resolve(),
  async 'session/prompt'({ sessionId, prompt: [{ text }] }) {
    cancelled = Promise.withResolvers();
    appendFileSync(fileOf(sessionId), `${JSON.stringify(text)}\n`);
    await update({ sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: 'Hmm.' } });
    const results = [];
    for (const [name, ...args] of JSON.parse([...text.matchAll(/DO (\[.*\])$/gm)].at(-1)?.[1] ?? '[]')) {
      const result = await STEPS[name](...args);
      if (typeof result === 'object') return result;
      if (result !== undefined) results.push(result);
    }
    if (results.length > 0) await say(JSON.stringify(results));
    return { stopReason: 'end_turn' };
  },
};

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, ...answer } = JSON.parse(line);
  if (!method) return asked.get(id)?.(answer);
  try {
    const result = await METHODS[method](params);
    if (id !== undefined) await send({ id, result });
  } catch (error) {
    await send({ id, error: { code: error.code ?? -32603, message: error.message } });
  }
});
