import { SetupError } from '../domain/errors.ts';
import { isFields, valueAt } from '../domain/payload.ts';
import { type Config, hasOwnTools, type Settings } from './config.ts';
import { isOpenClawFile } from './home.ts';
import { beginsWith, type Path, type Problem } from './tree.ts';

/** OpenClaw starts with many a setting that cannot work, so in its file that is a notice, and in ours an error. */
export function refuseOrNote({ file, notices }: Pick<Config, 'file' | 'notices'>, problems: string[]): void {
  if (isOpenClawFile(file)) notices.push(...problems);
  else if (problems.length > 0) throw new SetupError(problems.join('\n'));
}

const PLACEHOLDER = /\{\{\s*[\p{L}_$][^{}]*\}\}/u;

/** Places where people expect an event's fields to be filled in, but whose text is used as it stands. */
const NEVER_TEMPLATES = [
  ...['agents.defaults', 'agents.list.*'].flatMap((agent) =>
    [
      'workspace',
      'model',
      'runner.url',
      'runner.agentId',
      'runner.channel',
      'runner.to',
      'tools.approve',
    ].map((key) => `${agent}.${key}`),
  ),
  ...['match.path', 'match.source', 'match.event', 'forEach'].map((key) => `hooks.mappings.*.${key}`),
  ...['instructions', 'to', 'model'].map((key) => `hooks.schedules.*.${key}`),
  'hooks.defaultSessionKey',
  'hooks.deadLetters.to',
  'channels.*.to',
  'mcp.servers.*.url',
  'mcp.servers.*.cwd',
];

function* placeholdersIn(value: unknown, path: Path): Generator<Problem> {
  if (Array.isArray(value))
    for (const [index, item] of value.entries()) yield* placeholdersIn(item, [...path, index]);
  else if (isFields(value))
    for (const [key, child] of Object.entries(value)) yield* placeholdersIn(child, [...path, key]);
  if (typeof value !== 'string' || !PLACEHOLDER.test(value)) return;
  if (!NEVER_TEMPLATES.some((place) => beginsWith(path, place))) return;
  yield { path, text: 'is not a template, so its {{…}} would never be filled in. Write a fixed value' };
}

/** Those of an object's keys that are set to something, each as a problem. */
function keysSet(object: unknown, path: Path, keys: string[], text: string): Problem[] {
  const isSet = (value: unknown) => (typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value);
  return keys.filter((key) => isSet(valueAt(object, key))).map((key) => ({ path: [...path, key], text }));
}

function* inAgents({ agents: { defaults, list }, hooks }: Settings): Generator<Problem> {
  const ids = list.length > 0 ? list.map(({ id }) => id.toLowerCase()) : ['main'];
  const firstDefault = list.findIndex((agent) => agent.default);
  for (const [index, agent] of list.entries()) {
    const path = ['agents', 'list', index];
    if (ids.indexOf(ids[index]!) < index) {
      yield { path: [...path, 'id'], text: 'an earlier agent has this id, in some letter case. Rename one' };
    }
    if (agent.default && index > firstDefault) {
      yield { path: [...path, 'default'], text: 'an earlier agent is the default. Remove one of the two' };
    }
  }

  const written = [
    { agent: defaults, path: ['agents', 'defaults'], heirs: list.filter((agent) => !agent.tools) },
    ...list.map((agent, index) => ({ agent, path: ['agents', 'list', index], heirs: [] })),
  ];
  for (const { agent, path, heirs } of written) {
    const runnerOf = ({ runner = defaults.runner }: Pick<typeof agent, 'runner'>) => runner?.type ?? 'model';
    const runners = (heirs.length > 0 ? heirs : [agent]).map(runnerOf);
    if (runners.every(hasOwnTools)) {
      const text = `only the model runner is bound by this, and the ${runners[0]} runner has tools of its own. Remove it`;
      // The default's `approve` also reaches the agents that list their own tools.
      const guarded = agent === defaults ? [...runners, ...list.map(runnerOf)] : runners;
      const canAsk = guarded.some((type) => type === 'acp' || !hasOwnTools(type));
      const keys = canAsk ? ['allow', 'deny'] : ['allow', 'deny', 'approve'];
      yield* keysSet(agent.tools, [...path, 'tools'], keys, text);
    }
    const confined = agent === defaults ? list.filter(({ sandbox }) => sandbox === undefined) : [];
    const starts = (confined.length > 0 ? confined : [agent]).map(runnerOf);
    // Of OpenClaw's own sandbox, whose keys are reported one by one, an empty one is left.
    const isAsked =
      agent.sandbox === true || keysSet(agent.sandbox, path, Object.keys(agent.sandbox ?? {}), '').length > 0;
    if (isAsked && !starts.some((type) => type === 'command' || type === 'acp')) {
      const text = `only a command or acp runner starts a program to confine, and this is the ${starts[0]} runner. Remove it`;
      yield { path: [...path, 'sandbox'], text };
    }
    if (agent.runner?.type === 'openclaw' && agent.runner.mode === 'chat') {
      const text = 'in chat mode OpenClaw delivers nothing. Give the mapping a channel, or use the hook mode';
      yield* keysSet(agent.runner, [...path, 'runner'], ['channel', 'to'], text);
    }
  }

  for (const [index, id] of (hooks.allowedAgentIds ?? []).entries()) {
    if (['*', ...ids].includes(id.trim().toLowerCase())) continue;
    yield {
      path: ['hooks', 'allowedAgentIds', index],
      text: `no agent has this id. There are ${ids.join(', ')}`,
    };
  }
}

function inMcpServers({ mcp }: Settings): Problem[] {
  return Object.entries(mcp.servers).flatMap(([name, server]) => {
    const path = ['mcp', 'servers', name];
    return server.url
      ? keysSet(server, path, ['args', 'env', 'cwd'], 'is only for a `command`. A `url` takes `headers`')
      : keysSet(server, path, ['headers'], 'is only for a `url`. A `command` takes `env`');
  });
}

function inStorage({ storage }: Settings): Problem[] {
  const text = 'is only for PostgreSQL. Set `storage.url`, or remove it';
  return storage.url ? [] : keysSet(storage, ['storage'], ['maxConnections'], text);
}

/** Settings that the schema takes one by one, but that cannot do what they say. */
export function settingsWithoutEffect(settings: Settings): Problem[] {
  return [
    ...placeholdersIn(settings, []),
    ...inAgents(settings),
    ...inMcpServers(settings),
    ...inStorage(settings),
  ];
}
