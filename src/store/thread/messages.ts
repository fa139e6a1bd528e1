import { messageOf, SetupError, StoreDamaged, StoreUnavailable } from '../../domain/errors.ts';
import type { Arrival } from '../../domain/event.ts';
import type { Signal } from '../driver.ts';
import type { CallName } from '../engine.ts';

export type ThreadSetup =
  | { kind: 'sqlite'; home: string; role: 'writer' | 'reader' }
  | { kind: 'postgres'; url: string; node: string; maxConnections?: number };

export type StoreCall = [name: CallName, request: unknown];

/** The calls are numbered in order, from `first`. */
export type ToThread = ({ first: number } & PackedCalls) | 'close';

/** An `accept` crosses as JSON. Its body lies in `bodies`, or if it is large, in a buffer of its own. */
interface PackedCalls {
  calls: StoreCall[];
  bodies: ArrayBuffer;
  largeBodies: ArrayBuffer[];
}

const LARGE_BODY = 2 ** 20;

const isHandedOver = ({ length, buffer }: Uint8Array) => length >= LARGE_BODY && length === buffer.byteLength;

/** Cloning many small objects costs more than JSON, and a buffer that is handed over is not copied again. */
export function packCalls(calls: StoreCall[]): PackedCalls {
  const all = calls.flatMap(([name, request]) => (name === 'accept' ? [(request as Arrival).body] : []));
  const bodies = Buffer.allocUnsafeSlow(
    all.reduce((size, body) => size + (isHandedOver(body) ? 0 : body.length), 0),
  );
  const largeBodies: ArrayBuffer[] = [];
  let end = 0;
  const packed = calls.map((call): StoreCall => {
    if (call[0] !== 'accept') return call;
    const arrival = call[1] as Arrival;
    if (isHandedOver(arrival.body)) {
      largeBodies.push(arrival.body.buffer as ArrayBuffer);
      return ['accept', JSON.stringify({ ...arrival, body: 'large' })];
    }
    bodies.set(arrival.body, end);
    end += arrival.body.length;
    return ['accept', JSON.stringify({ ...arrival, body: arrival.body.length })];
  });
  return { calls: packed, bodies: bodies.buffer, largeBodies };
}

export function unpackCalls({ calls, bodies, largeBodies }: PackedCalls): StoreCall[] {
  let [end, large] = [0, 0];
  return calls.map((call): StoreCall => {
    if (call[0] !== 'accept') return call;
    const arrival = JSON.parse(call[1] as string) as { body: 'large' | number | Uint8Array };
    if (arrival.body === 'large') {
      arrival.body = new Uint8Array(largeBodies[large++]!);
    } else {
      arrival.body = new Uint8Array(bodies, end, arrival.body as number);
      end += arrival.body.length;
    }
    return ['accept', arrival];
  });
}

export type CallResult = [call: number, result: unknown, error?: SentError];

export type FromThread =
  | { type: 'opened'; error?: SentError }
  | { type: 'news'; signals: Signal[]; results: CallResult[] };

/** An error loses its class on the way to another thread. */
export interface SentError {
  kind: keyof typeof ERRORS;
  message: string;
  stack?: string;
}

/** The most specific first. */
const ERRORS = { damaged: StoreDamaged, unavailable: StoreUnavailable, setup: SetupError, other: Error };

export function sendError(error: unknown): SentError {
  const kinds = Object.keys(ERRORS) as SentError['kind'][];
  const kind = kinds.find((each) => error instanceof ERRORS[each]) ?? 'other';
  return { kind, message: messageOf(error), stack: error instanceof Error ? error.stack : undefined };
}

export function receiveError({ kind, message, stack }: SentError): Error {
  return Object.assign(new ERRORS[kind](message), { stack });
}
