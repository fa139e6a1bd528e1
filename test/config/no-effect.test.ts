import { expect, test } from 'vitest';
import { errorOf, load } from './support.ts';

const command = { type: 'command', argv: ['cat'] };
const openClaw = { type: 'openclaw', url: 'http://127.0.0.1:1', token: 'token' };
const tools = { allow: ['file_read'] };
const withAgent = (agent) => ({ agents: { list: [{ id: 'main', ...agent }] } });
const withServer = (server) => ({ mcp: { servers: { one: server } } });

test.each([
  ['agents.list[0].workspace', withAgent({ workspace: 'work/{{issue.number}}' })],
  ['agents.entries.a.workspace', { agents: { entries: { a: { workspace: '{{ repo }}' } } } }],
  ['agents.defaults.runner.to', { agents: { defaults: { runner: { ...openClaw, to: '{{chat.id}}' } } } }],
  ['hooks.defaultSessionKey', { hooks: { defaultSessionKey: 'hook:{{id}}' } }],
  ['hooks.mappings[0].forEach', { hooks: { mappings: [{ forEach: '{{items}}' }] } }],
  ['hooks.mappings[0].match.event[1]', { hooks: { mappings: [{ match: { event: ['a', '{{type}}'] } }] } }],
  ['channels.out.to', { channels: { out: { type: 'telegram', token: '1:a', to: '{{chat.id}}' } } }],
  ['agents.list[1].id', { agents: { list: [{ id: 'ops' }, { id: 'Ops' }] } }],
  [
    'agents.list[1].default',
    {
      agents: {
        list: [
          { id: 'a', default: true },
          { id: 'b', default: true },
        ],
      },
    },
  ],
  ['agents.list[0].tools.allow', withAgent({ runner: command, tools })],
  ['agents.list[0].tools.deny', withAgent({ runner: command, tools: { deny: ['file_write'] } })],
  ['agents.defaults.tools.allow', { agents: { defaults: { runner: command, tools } } }],
  ['agents.list[0].runner.to', withAgent({ runner: { ...openClaw, mode: 'chat', to: '7' } })],
  ['hooks.allowedAgentIds[1]', { hooks: { allowedAgentIds: ['Main', 'biling'] } }],
  ['mcp.servers.one.env', withServer({ url: 'http://127.0.0.1:1', env: { KEY: 'key' } })],
  ['mcp.servers.one.headers', withServer({ command: 'cat', headers: { authorization: 'key' } })],
  ['storage.maxConnections', { storage: { maxConnections: 10 } }],
  ['cron', { cron: { enabled: true, jobs: [{ schedule: '0 9 * * *' }] } }],
  ['tools', { tools: { deny: ['file_write'] } }],
  ['gateway.tls', { gateway: { tls: { enabled: true } } }],
  ['agents.list[0].heartbeat.activeHours', withAgent({ heartbeat: { activeHours: { start: '09:00' } } })],
  ['mcp.servers.one.toolFilter', withServer({ command: 'cat', toolFilter: { exclude: ['admin_*'] } })],
])("%s can have no effect, so it is an error in our file and a notice in OpenClaw's", (place, settings) => {
  const [, ...problems] = errorOf(settings).split('\n');
  expect(problems).toEqual([expect.stringContaining(`  ${place}: `)]);
  expect(load(settings, { name: 'openclaw.json' }).notices).toEqual([expect.stringContaining(place)]);
});

test.each([
  withAgent({ runner: { type: 'command', argv: ['docker', 'inspect', '--format', '{{json .State}}'] } }),
  { agents: { defaults: { tools }, list: [{ id: 'a', runner: command }, { id: 'b' }] } },
  { agents: { defaults: { tools }, list: [{ id: 'a', runner: command, tools: {} }] } },
  { hooks: { allowedAgentIds: ['*'], gmail: { model: '{{model}}' } } },
  { env: { vars: { NAME: 'value' } }, gateway: { auth: { mode: 'token' } } },
])('%j does what it says', (settings) => {
  expect(load(settings).notices).toEqual([]);
});

test("OpenClaw's labels, and its features when switched off, stay a notice in our file", () => {
  const settings = {
    meta: { lastTouchedVersion: '2026.9.6' },
    cron: { enabled: false, sessionRetention: '1d' },
    gateway: { mode: 'local', tailscale: { mode: 'off' } },
    ...withAgent({ name: 'Door', heartbeat: { target: 'none' } }),
  };
  expect(load(settings).notices[0].split(': ')[1]).toBe(
    'agents.list[0].heartbeat.target, agents.list[0].name, cron, gateway.mode, gateway.tailscale, meta',
  );
});
