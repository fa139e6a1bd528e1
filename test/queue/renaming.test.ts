import { expect, test } from 'vitest';
import { ask, list } from '../operations/fixtures.ts';
import { startTestGateway } from '../support/gateway.ts';

test('a mapping that is given an id keeps its pause, its spending and its seen ids', async () => {
  const paused = { match: { path: 'paused' } };
  const limited = { match: { path: 'limited' }, dedupe: '{{n}}', limit: { runsPerHour: 1 } };
  const gateway = await startTestGateway({ config: { hooks: { mappings: [paused, limited] } } });
  await ask(gateway, 'pause', { mapping: 'mapping-1' });
  const { runId } = (await gateway.post('limited', { n: 1 })).body;
  await gateway.finished(runId);

  const mappings = [
    { ...paused, id: 'a' },
    { ...limited, id: 'b' },
  ];
  await gateway.reconfigure({ hooks: { mappings } });
  expect((await gateway.post('limited', { n: 1 })).body).toMatchObject({ outcome: 'duplicate', runId });
  for (const path of ['paused', 'limited']) await gateway.post(path, { n: 2 });
  const held = async () => (await list(gateway, 'runs?held=true')).map(({ waiting }) => waiting.gate);
  expect(await held()).toEqual(['mapping:b', 'mapping:a']);

  await ask(gateway, 'resume', { mapping: 'a' });
  await gateway.reconfigure({ hooks: { mappings } });
  expect(await held()).toEqual(['mapping:b']);
});

test('runs that a budget holds stay held when another mapping might be taken for theirs', async () => {
  const limited = { match: { path: 'in', event: 'a' }, limit: { runsPerHour: 1 } };
  const gateway = await startTestGateway({ config: { hooks: { mappings: [limited] } } });
  const post = async () => (await gateway.post('in', { event: 'a' })).body.runId;
  await gateway.finished(await post());
  await post();

  const added = { match: { path: 'in', event: 'b' }, instructions: 'New.' };
  const rewritten = { ...limited, match: { path: 'in', event: ['a', 'c'] }, instructions: 'Look.' };
  await gateway.reconfigure({ hooks: { mappings: [added, rewritten] } });
  await post();
  const held = await list(gateway, 'runs?held=true');
  expect(held.map(({ waiting }) => waiting.kind)).toEqual(['budget', 'removed']);
});

test('a renamed mapping supersedes its earlier runs, until another mapping takes its former id', async () => {
  const review = { match: { path: 'review' }, sessionKey: 'hook:pr', supersede: true };
  const gateway = await startTestGateway({ config: { hooks: { mappings: [{ ...review, id: 'a' }] } } });
  await ask(gateway, 'pause', { agent: 'main' });
  const post = async (path) => (await gateway.post(path, {})).body.runId;
  const old = await post('review');
  const renamed = { ...review, id: 'b' };
  await gateway.reconfigure({ hooks: { mappings: [renamed] } });
  await post('review');
  expect(await gateway.getRun(old)).toMatchObject({ status: 'cancelled', code: 'superseded' });

  const another = { id: 'a', match: { path: 'another' }, sessionKey: 'hook:pr' };
  await gateway.reconfigure({ hooks: { mappings: [renamed, another] } });
  const kept = await post('another');
  await post('review');
  expect((await gateway.getRun(kept)).status).toBe('queued');
});
