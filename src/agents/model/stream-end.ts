import { type Clock, SECOND } from '../../domain/clock.ts';
import type { OutboundStream } from '../../outbound/request.ts';

/** Most servers close just after their last event, and waiting for that keeps the connection for the next call. */
const CLOSING_TIME = SECOND;

/** JSON holds no bare line break, so nothing that a model writes can pass for this line. */
const DONE = /[\r\n]data: ?\[DONE\]/;

/**
 * Ends a Chat Completions stream that the server leaves open after `[DONE]`. Its package reads on until the
 * connection closes, so a whole answer would otherwise time out, and be asked and paid for again.
 */
export function endingAtDone(clock: Clock, stream: OutboundStream): OutboundStream {
  async function* body() {
    let cancelTimer: (() => void) | undefined;
    let tail = '\n';
    try {
      for await (const chunk of stream.body) {
        // A chunk may end within the line.
        const text = tail + chunk.toString('latin1');
        tail = text.slice(-'\ndata: [DONE]'.length);
        if (DONE.test(text)) cancelTimer ??= clock.after(CLOSING_TIME, stream.close);
        yield chunk;
      }
    } catch (error) {
      if (!cancelTimer) throw error;
    } finally {
      cancelTimer?.();
    }
  }
  return { ...stream, body: body() };
}
