import { expect, test } from 'vitest';
import { endingAtDone } from '../../src/agents/model/stream-end.ts';
import { systemClock } from '../../src/domain/clock.ts';
import { chatEvents, serverSent } from '../support/model-events.ts';
import { begin, startProvider } from './support/provider.ts';

test('an answer counts once the stream has said that it is done, even if that is left open or reset', async () => {
  const { ask } = await startProvider('local');
  const events = chatEvents({ text: 'All.' });
  const whole = { text: 'All.', usage: { inputTokens: 10, outputTokens: 5 } };
  expect(await ask((response) => void begin(response, events))).toMatchObject(whole);
  expect(await ask((response) => (begin(response, events), void response.socket.end()))).toMatchObject(whole);
});

test('so does one that is left open under another content type', async () => {
  const { ask } = await startProvider('local');
  const events = serverSent(chatEvents({ text: 'All.' }));
  const answer = (response) => void response.writeHead(200, { 'content-type': 'text/plain' }).write(events);
  expect((await ask(answer)).text).toBe('All.');
});

test.each([
  [['data: {}\n\nda', 'ta: [DO', 'NE]'], true],
  [['data:[DONE]\r\n\r\n: ping\r\n'], true],
  [[': [DONE]\n\n', 'data: {"text":"\\n', 'data: [DONE]"}\n\n'], false],
])('only a line of its own says that a stream is done, however it is split: %j', async (chunks, isDone) => {
  async function* body() {
    yield* chunks.map((chunk) => Buffer.from(chunk));
    throw new Error('reset');
  }
  const read = Array.fromAsync(endingAtDone(systemClock, { body: body(), close() {} }).body);
  expect(await read.then((all) => all.join(''), String)).toBe(isDone ? chunks.join('') : 'Error: reset');
});
