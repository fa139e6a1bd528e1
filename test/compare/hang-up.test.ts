import { expect, test } from 'vitest';
import { startWith } from '../mapping/support.ts';
import { OPERATOR_TOKEN } from '../support/home.ts';
import { send } from '../support/http.ts';

test('a trial stops asking the model when its caller hangs up', async () => {
  const mapping = { id: 'ticket', match: { path: 'ticket' }, instructions: 'Be brief.' };
  const open = new Set();
  function answer({ prompt }, response) {
    if (!prompt.includes('Take your time.')) return 'Done.';
    open.add(response.on('close', () => open.delete(response)));
  }
  const gateway = await startWith({ mappings: [mapping] }, { answer });
  await gateway.post('ticket', { id: 1 });
  const [{ id: eventId }] = await gateway.events();
  const config = JSON.stringify({ hooks: { mappings: [{ ...mapping, instructions: 'Take your time.' }] } });

  const caller = new AbortController();
  const trial = send(`${gateway.adminUrl}/api/mappings/compare/run`, {
    body: { config, eventId },
    headers: { authorization: `Bearer ${OPERATOR_TOKEN}` },
    signal: caller.signal,
  });
  await expect.poll(() => open.size).toBe(1);
  caller.abort();
  await expect(trial).rejects.toThrow('aborted');
  await expect.poll(() => open.size).toBe(0);
});
