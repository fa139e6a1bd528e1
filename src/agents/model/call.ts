import type {
  LanguageModelV4CallOptions,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
} from '@ai-sdk/provider';
import { Fault, messageOf } from '../../domain/errors.ts';
import { isFields } from '../../domain/payload.ts';
import type { Usage } from '../../domain/run.ts';
import {
  isEventStream,
  open,
  type OutboundStream,
  readAnswer,
  responseOf,
  succeeded,
} from '../../outbound/request.ts';
import type { Services } from '../../services.ts';
import type { NativeSchema } from '../output/native.ts';
import type { ReadThrottle } from '../pacing.ts';
import type { ToolCall, ToolDefinition } from '../tools/tool.ts';
import {
  answerTooLarge,
  type AssistantMessage,
  LARGEST_ANSWER,
  type RawAnswer,
  receiveStream,
  receiveWhole,
} from './answer.ts';
import { apiFault, failureOf, failureWithin, finishFault } from './faults.ts';
import type { Connect } from './packages.ts';
import { priceOf, tokenCount } from './prices.ts';
import type { Model } from './providers.ts';
import { endingAtDone } from './stream-end.ts';
import type { ThinkingLevel } from './thinking.ts';

export interface ModelRequest {
  system?: string;
  messages: LanguageModelV4Message[];
  tools?: ToolDefinition[];
  /** The tools are listed only because earlier messages call them. */
  forbidsCalls?: boolean;
  /** The shape of the answer, for a provider that can enforce one. */
  output?: NativeSchema;
  thinking?: ThinkingLevel;
  /** Requests with the same key are likely to begin alike. */
  cacheKey?: string;
  /** A later request is likely to repeat these messages, so that it pays to cache them. */
  continues?: boolean;
  /** The caller can ask again with less, if this is too long. */
  canShrink?: boolean;
  signal: AbortSignal;
  /** Is told what an answer cost that then turned out to be a failure. */
  onWasted?(this: void, usage: Usage): void;
}

/** A whole answer. One that was cut, refused or broken off is a `Fault` instead. */
export interface ModelAnswer {
  model: Model;
  text: string;
  calls: ToolCall[];
  /** What the model said, as its next request must repeat it, signed reasoning included. */
  message: AssistantMessage;
  usage: Usage;
}

/** A stream spends some 300 bytes on each token, so this is room for more than any model writes. */
const LARGEST_STREAM = 128 * 2 ** 20;
const MOST_CALLS = 128;
const CHARACTERS_PER_TOKEN = 4;

/** Servers without a parser for it leave a model's reasoning at the start of its answer. */
const REASONING = /^\s*(?:<think>.*?(?:<\/think>\s*|$))+/s;

/** OpenRouter's package reads Anthropic's mark too. */
const CACHE_MARK = { anthropic: { cacheControl: { type: 'ephemeral' } } };

/** Ends a request for a stream that the server answered in one piece. */
class NotStreamed extends Error {}

export function textMessage(role: 'user' | 'assistant', text: string): LanguageModelV4Message {
  return { role, content: [{ type: 'text', text }] };
}

/** The system prompt and the tools are the same for all of an agent's turns, so they are cached apart. */
function promptOf({ system, messages, continues }: ModelRequest, marksCache: boolean): LanguageModelV4Prompt {
  const providerOptions = marksCache ? CACHE_MARK : undefined;
  const marked = continues ? messages.with(-1, { ...messages.at(-1)!, providerOptions }) : messages;
  return system ? [{ role: 'system', content: system, providerOptions }, ...marked] : marked;
}

function lacksReasoning({ messages }: ModelRequest): boolean {
  const parts = messages.flatMap((message) => (message.role === 'assistant' ? message.content : []));
  return parts.some(({ type }) => type === 'tool-call') && !parts.some(({ type }) => type === 'reasoning');
}

/** The `fetch` of one call to a model. It bounds the answer, and turns the server's errors into faults. */
function createTransport(
  services: Services,
  model: Model,
  {
    signal,
    isStream,
    paced,
  }: { signal: AbortSignal; isStream: boolean; paced: (answer: OutboundStream) => OutboundStream },
) {
  const tooLarge = () => answerTooLarge(model.name);
  let sent = '';
  let whole: string | undefined;
  let close: (() => void) | undefined;

  const fetch: typeof globalThis.fetch = async (url, init) => {
    if (whole !== undefined) return new Response(whole);
    sent = init?.body as string;
    const headers = init?.headers as Record<string, string>;
    // Without a stream, a model is silent until it has finished.
    const idleTimeoutMs = isStream ? model.idleTimeoutMs : undefined;
    let opened = paced(await open({ url: url as string, headers, body: sent, signal, idleTimeoutMs }));
    if (isStream) opened = endingAtDone(services.clock, opened);
    close = opened.close;
    if (isStream && succeeded(opened) && isEventStream(opened.headers)) {
      // A package would check and copy each of a provider's many headers, and nothing reads them there.
      const events = { ...opened, headers: { 'content-type': 'text/event-stream' } };
      return responseOf(events, { maxBytes: LARGEST_STREAM, maxEventBytes: LARGEST_ANSWER, tooLarge });
    }

    const answer = await readAnswer(opened, succeeded(opened) ? LARGEST_ANSWER : undefined);
    const failure = failureOf(answer);
    if (failure) throw apiFault(services, model.name, failure, sent);
    if (answer.cut) throw tooLarge();
    // Some servers send their events under another content type.
    if (!isStream || /^data:/m.test(answer.text)) return new Response(answer.text);
    whole = answer.text;
    throw new NotStreamed();
  };

  /** The fault behind whatever a package threw or reported. */
  function faultOf(error: unknown): Fault {
    for (let cause = error; cause instanceof Error; cause = cause.cause) {
      if (cause instanceof Fault) return cause;
    }
    if (!(error instanceof Error)) return apiFault(services, model.name, failureWithin(error), sent);
    const { statusCode: status = 0, responseBody: text = '' } = error as {
      statusCode?: number;
      responseBody?: string;
    };
    if (status >= 400) return apiFault(services, model.name, { status, headers: {}, text }, sent);
    const said = services.config().redact(messageOf(error)).slice(0, 200);
    const what = sent ? `gave an answer that is not ${model.api}` : 'cannot take this request';
    return new Fault('attempt', 'bad_answer', `${model.name} ${what}: ${said}`);
  }

  return { fetch, faultOf, close: () => close?.(), sentLength: () => sent.length };
}

/** If the provider counted nothing, the cost is estimated, so that breaking a call off is no way around a budget. */
async function usageOf(
  model: Model,
  { usage, parts }: RawAnswer,
  sentLength: number,
  now: number,
): Promise<Usage> {
  const cacheRead = tokenCount(usage?.inputTokens.cacheRead);
  const cacheWrite = tokenCount(usage?.inputTokens.cacheWrite);
  const input = Math.max(tokenCount(usage?.inputTokens.total), cacheRead + cacheWrite);
  const output = tokenCount(usage?.outputTokens.total);
  const estimate = (length: number) => Math.ceil(length / CHARACTERS_PER_TOKEN);
  const billed =
    input + output > 0 || sentLength === 0
      ? { input, output, cacheRead, cacheWrite }
      : { input: estimate(sentLength), output: estimate(JSON.stringify(parts).length) };
  const nanoUsd = (await priceOf(model))?.(billed, now);
  return { inputTokens: input, outputTokens: output, cachedTokens: cacheRead || undefined, nanoUsd };
}

const textOf = ({ parts }: RawAnswer) =>
  parts.map((part) => (part.type === 'text' ? part.text : '')).join('');

function answerOf(model: Model, received: RawAnswer, usage: Usage): ModelAnswer {
  const { parts } = received;
  const calls = parts.flatMap((part) =>
    part.type === 'tool-call' ? { id: part.toolCallId, name: part.toolName, args: part.input } : [],
  );
  const text = textOf(received).replace(REASONING, '');
  // Providers refuse an empty text, and arguments that are not an object.
  const content = parts
    .filter((part) => part.type !== 'text' || part.text.trim())
    .map((part) => (part.type === 'tool-call' && !isFields(part.input) ? { ...part, input: {} } : part));
  return { model, text, calls, message: { role: 'assistant', content }, usage };
}

/**
 * An answer without a finish reason counts only from a provider that is set to answer in one piece, as the fault
 * advises. Whole JSON shows that it was not broken off, so what is left to check is that it is neither empty nor cut.
 */
function assumedReason({ model, text, calls, usage }: ModelAnswer): string | undefined {
  if (model.stream) return undefined;
  if (usage.outputTokens >= (model.maxTokens ?? Infinity)) return 'length';
  return text.trim() || calls.length > 0 ? 'stop' : undefined;
}

function contentFault(
  { model, text, calls }: ModelAnswer,
  received: RawAnswer,
  finishReason = '',
): Fault | undefined {
  if (calls.length > MOST_CALLS)
    return new Fault(
      'attempt',
      'bad_answer',
      `${model.name} made more than ${MOST_CALLS} tool calls at once.`,
    );
  if (calls.length === 0 && /^(tool|function)_/.test(finishReason))
    return new Fault('attempt', 'bad_answer', `${model.name} stopped for a tool call, but made none.`);
  const onlyReasoning = calls.length === 0 && text === '' ? textOf(received).trim() : '';
  if (onlyReasoning && !onlyReasoning.endsWith('</think>'))
    return new Fault('attempt', 'bad_answer', `${model.name} stopped in the middle of its reasoning.`);
  return undefined;
}

/**
 * One request to one model. It goes to the provider's package directly: the loop, its retries and the running
 * of tools are ours, so the `ai` package on top would only add to the time and memory of each turn.
 */
export async function callModel(
  services: Services,
  { connect, pace }: { connect: Connect; pace: ReadThrottle },
  model: Model,
  request: ModelRequest,
  isStream: boolean,
): Promise<ModelAnswer> {
  const { signal, thinking, cacheKey, output, tools = [] } = request;
  const streamed: RawAnswer = { parts: [] };
  const paced = (answer: OutboundStream) => pace(answer, { signal, gathered: () => streamed.size ?? 0 });
  const { fetch, faultOf, close, sentLength } = createTransport(services, model, { signal, isStream, paced });
  using endpoint = await connect(model, fetch);
  const { languageModel, optionsFor, needsCacheMarks = false, abortSignal } = endpoint;
  const call: LanguageModelV4CallOptions = {
    ...(await optionsFor({
      thinking,
      cacheKey,
      lacksReasoning: lacksReasoning(request),
      isStrict: output?.isStrict,
    })),
    abortSignal,
    prompt: promptOf(request, needsCacheMarks && model.cache),
    tools: tools.map(({ name, description, schema }) => ({
      type: 'function',
      name,
      description,
      inputSchema: schema,
    })),
    toolChoice: request.forbidsCalls && tools.length > 0 ? { type: 'none' } : undefined,
    responseFormat: output && { type: 'json', name: 'output', schema: output.schema },
    maxOutputTokens: model.maxTokens,
    includeRawChunks: true,
  };

  async function receive(): Promise<RawAnswer> {
    try {
      if (isStream)
        return await receiveStream(model.name, (await languageModel.doStream(call)).stream, streamed);
    } catch (error) {
      if (!(error instanceof NotStreamed)) throw error;
    }
    return receiveWhole(await languageModel.doGenerate(call));
  }

  const received = await receive()
    .catch((error: unknown): RawAnswer => ({ ...streamed, error }))
    .finally(close);
  // A provider bills a request that it has begun to answer, or that we hung up on, but not one that it refused.
  const isBilled = received.parts.length > 0 || signal.aborted;
  const usage = await usageOf(model, received, isBilled ? sentLength() : 0, services.clock.now());
  const answer = answerOf(model, received, usage);
  const { error, finishReason = assumedReason(answer) } = received;
  const fault = error
    ? faultOf(error)
    : (finishFault(model.name, finishReason) ?? contentFault(answer, received, finishReason));
  if (!fault) return answer;
  request.onWasted?.(usage);
  signal.throwIfAborted();
  throw fault;
}
