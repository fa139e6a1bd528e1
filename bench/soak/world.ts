import type { ServerResponse } from 'node:http';
import { chatEvents, type Said, serverSent } from '../../test/support/model-events.ts';
import { startStandIn } from '../support/stand-ins.ts';
import { type Ledger, partsOf, readReply } from './ledger.ts';
import type { Superseding } from './superseding.ts';
import type { ToolCalls } from './tool-calls.ts';

export type Health = 'well' | 'failing' | 'hanging' | 'dropping';

/** Long enough for the next event of a burst to find the turn running. */
const SUPERSEDABLE_TURN_MS = 100;

function misbehaves(health: Health, response: ServerResponse): boolean {
  if (health === 'failing') response.writeHead(503).end('{}');
  if (health === 'dropping') response.destroy();
  if (health === 'hanging') setTimeout(() => response.destroy(), 4000).unref();
  return health !== 'well';
}

/** The model and the receiver of callbacks, which can each be made to misbehave. */
export async function startWorld(
  ledger: Ledger,
  modelDelayMs: number,
  { toolCalls, superseding }: { toolCalls?: ToolCalls; superseding?: Superseding },
) {
  const health: Record<'model' | 'receiver', Health> = { model: 'well', receiver: 'well' };
  let serials = 0;
  const busySessions = new Set<string>();
  /** Events whose call came while another of their session was still open. */
  const overlaps: string[] = [];

  function answer(event: string, body: string, serial: number): Said {
    const { kind } = partsOf(event);
    if (kind === 'p') superseding!.noteAnswer(event, serial);
    if (kind === 't') {
      const last = (JSON.parse(body) as { messages: { role: string; content: string }[] }).messages.at(-1)!;
      if (last.role !== 'tool') return { calls: [toolCalls!.callFor(event, serial)] };
      toolCalls!.noteResult(event, last.content);
    }
    return { text: `${event} is ${serial}` };
  }

  const model = await startStandIn((body, response) => {
    if (misbehaves(health.model, response)) return;
    const event = /(?<=#)[etp]\d+\.\d+/.exec(body)?.[0];
    const serial = ++serials;
    const { kind, session } = partsOf(event ?? '');
    if (event) {
      if (busySessions.has(session)) overlaps.push(event);
      busySessions.add(session);
      response.on('close', () => busySessions.delete(session));
      if (kind === 'p') superseding!.noteQuestion(event);
    }
    setTimeout(
      () => {
        response.setHeader('content-type', 'text/event-stream');
        response.end(serverSent(chatEvents(event ? answer(event, body, serial) : { text: 'Done.' })));
      },
      kind === 'p' ? SUPERSEDABLE_TURN_MS : modelDelayMs,
    );
  });

  const receiver = await startStandIn((body, response) => {
    if (misbehaves(health.receiver, response)) return;
    const event = response.req.url!.slice(1);
    const { status, code } = JSON.parse(body) as { status: string; code?: string };
    const reply = readReply(body);
    if (reply?.event === event) ledger.deliver(event, reply.serial);
    // Three kills may hit one run. Every other trouble passes, so it must leave no dead letter.
    else if (status === 'error' && code === 'cut_off') ledger.deadLetters.add(event);
    else if (code === 'superseded' && partsOf(event).kind === 'p') ledger.superseded.add(event);
    else ledger.faults.push(`${event} ended with ${body}`);
    response.end('{}');
  });

  return {
    health,
    overlaps,
    modelUrl: model.url,
    receiverUrl: receiver.url,
    [Symbol.dispose]() {
      model[Symbol.dispose]();
      receiver[Symbol.dispose]();
    },
  };
}
