import { HOUR, MINUTE } from '../../domain/clock.ts';
import { Fault } from '../../domain/errors.ts';
import type { Services } from '../../services.ts';
import type { SpanPlan } from '../../telemetry/tracer.ts';
import { createReadThrottle } from '../pacing.ts';
import { callModel, type ModelAnswer, type ModelRequest, textMessage } from './call.ts';
import { forThisRunOnly, isRejection, TOO_LONG } from './faults.ts';
import { createEndpoints } from './packages.ts';
import type { Model } from './providers.ts';
import { nearestLevel, type ThinkingLevel } from './thinking.ts';

/** The names are those of OpenTelemetry's conventions for generative AI. */
function spanOf({ id, provider }: Model): SpanPlan<ModelAnswer> {
  return {
    name: `chat ${id}`,
    kind: 'CLIENT',
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': provider,
      'gen_ai.request.model': id,
    },
    attributesOf: ({ usage }) => ({
      'gen_ai.usage.input_tokens': usage.inputTokens,
      'gen_ai.usage.output_tokens': usage.outputTokens,
    }),
  };
}

/** The parts of a request that not every server takes, and that an answer can do without. */
interface Extras {
  stream: boolean;
  thinking?: ThinkingLevel;
}

/** It takes a word of refusal too, since a stream that merely failed is no reason to stop asking for one. */
const NO_STREAM =
  /^(?=.*(support|cannot use|allow|permit|implement|verif|unknown|unrecogni|extra)).*(?<![a-z])stream(ing|_options)?\b/i;
const NO_SUCH_LEVEL =
  /reasoning.effort|thinking.(level|type|budget)|support (thinking|reasoning)|think value/i;

/** Callers can name any model, so what is remembered of models needs a bound. */
const MOST_REMEMBERED = 100;

/** How long a model that is down is tried last, so that not every call waits for it to fail again. */
const REST = MINUTE;

/** What to ask for next, if the server has turned down one of the extras. */
function lessThan(extras: Extras, error: unknown): Extras | undefined {
  const { stream, thinking } = extras;
  if (stream && isRejection(error, NO_STREAM)) return { ...extras, stream: false };
  if (!thinking || !isRejection(error, NO_SUCH_LEVEL)) return undefined;
  const common = thinking === 'adaptive' ? undefined : nearestLevel(thinking, ['low', 'medium', 'high']);
  return { ...extras, thinking: common === thinking ? undefined : common };
}

/** A question that no provider has a reason to turn down. */
export const TEST_QUESTION = textMessage('user', 'Reply with the word OK.');

/** Not 402: when credit runs low, short questions are still answered, and the long ones should wait for more. */
const isTurnedAway = (error: unknown) =>
  error instanceof Fault && error.kind === 'agent' && /^http_(3\d\d|40[345])$/.test(error.code);

const isDown = ({ kind }: Fault) => kind === 'passing' || kind === 'agent';

/** The agent is held only if every model needs the operator. Otherwise the run waits for the first to return. */
function faultOfAll(faults: Fault[]): Fault {
  if (faults.length === 1) return faults[0]!;
  const passing = faults.filter(({ kind }) => kind === 'passing');
  // A model that turns the request away may take others, but one that only lacks credit may yet take this one.
  const unpaid = faults.find(({ kind, code }) => kind === 'agent' && code === 'http_402');
  const { kind, code } = passing[0] ?? unpaid ?? faults.find(isTurnedAway) ?? faults[0]!;
  const wait =
    passing.length > 0 ? Math.min(...passing.map(({ retryAfterMs = 0 }) => retryAfterMs)) : undefined;
  return new Fault(kind, code, faults.map(({ message }) => message).join('\n'), wait);
}

export function createModelClient(services: Services) {
  const { clock } = services;
  const shared = { connect: createEndpoints(), pace: createReadThrottle() };
  const accepted = new Map<string, { extras: Extras; until: number }>();
  const restsUntil = new Map<string, number>();

  /** Nothing tells what a compatible server takes but its refusals. What then works is used for an hour. */
  async function ask(model: Model, request: ModelRequest): Promise<ModelAnswer> {
    const key = `${model.name} ${model.api} ${model.baseUrl} ${model.stream} ${request.thinking}`;
    const known = accepted.get(key);
    const first =
      known && known.until > clock.now()
        ? known.extras
        : { stream: model.stream, thinking: request.thinking };
    for (let extras = first; ;) {
      try {
        const asked = { ...request, thinking: extras.thinking };
        const answer = await services.telemetry.span(
          () => callModel(services, shared, model, asked, extras.stream),
          () => spanOf(model),
        );
        if (extras === first) return answer;
        if (accepted.size >= MOST_REMEMBERED) accepted.clear();
        accepted.set(key, { extras, until: clock.now() + HOUR });
        services.telemetry.log.warn(
          { model: model.name, asked: first, accepted: extras },
          'the model refuses a setting, and is now asked without it',
        );
        return answer;
      } catch (error) {
        const less = lessThan(extras, error);
        if (!less) throw error;
        extras = less;
      }
    }
  }

  /** A refusal of a schema is not remembered, since it may be that schema's fault alone. The prompt has it too. */
  async function askForOutput(model: Model, request: ModelRequest): Promise<ModelAnswer> {
    const { output, tools = [], forbidsCalls } = request;
    if (!output) return ask(model, request);
    // Other servers force the schema on every answer, so that their model could never call a tool.
    const keepsTools = model.api === 'openai-responses' || model.api === 'anthropic-messages';
    try {
      if (keepsTools || tools.length === 0 || forbidsCalls) return await ask(model, request);
    } catch (error) {
      if (!isRejection(error, /./)) throw error;
    }
    return ask(model, { ...request, output: undefined });
  }

  /** No run fails while a fallback answers, so only this tells the operator that a model is down. */
  function reportFallback(answering: Model, faults: Map<Model, Fault>): void {
    const { telemetry, config } = services;
    telemetry.worked(`model:${answering.name}`, clock.now());
    for (const [{ name }, fault] of faults)
      if (isDown(fault)) telemetry.failed(`model:${name}`, clock.now(), config().redact(fault.message));
  }

  /** Asks the first of the models, and while it is down, the fallbacks that follow it. */
  async function askAny(models: Model[], requestFor: (model: Model) => ModelRequest): Promise<ModelAnswer> {
    const isResting = ({ name }: Model) => Number((restsUntil.get(name) ?? 0) > clock.now());
    const faults = new Map<Model, Fault>();
    for (const model of models.toSorted((a, b) => isResting(a) - isResting(b))) {
      const request = requestFor(model);
      try {
        const answer = await askForOutput(model, request);
        restsUntil.delete(model.name);
        if (models.length > 1) reportFallback(model, faults);
        return answer;
      } catch (error) {
        request.signal.throwIfAborted();
        if (models.length === 1 || !(error instanceof Fault)) throw error;
        // A fallback that cannot take this request must not end a run that the agent's own model could finish.
        const isTooLong = error.code === TOO_LONG && !request.canShrink;
        const isUnfit = model !== models[0] && (error.code.startsWith('http_') || isTooLong);
        if (isDown(error)) restsUntil.set(model.name, clock.now() + Math.max(REST, error.retryAfterMs ?? 0));
        else if (!isUnfit) throw error;
        faults.set(model, error);
        services.telemetry.log.warn({ model: model.name, error: error.message }, 'a model failed');
      }
    }
    throw faultOfAll(models.map((model) => faults.get(model)!));
  }

  /** An answer that is cut off or declines still shows that the key and the model work. */
  async function answersTestQuestion(models: Model[], requestFor: (model: Model) => ModelRequest) {
    const test = (model: Model) => ({ ...requestFor(model), messages: [TEST_QUESTION], output: undefined });
    try {
      const { model, usage } = await askAny(models, test);
      requestFor(model).onWasted?.(usage);
      return true;
    } catch (error) {
      return error instanceof Fault && (error.code === 'output_limit' || error.code === 'refused');
    }
  }

  /**
   * A 403 or a 404 may be meant for the key or the model, or by a firewall or a router for one text. A text that is
   * turned away both before and after a test question is answered must not hold the agent, since no other run of
   * its session could ever show that.
   */
  async function generate(models: Model[], requestFor: (model: Model) => ModelRequest): Promise<ModelAnswer> {
    const made = new Map<Model, ModelRequest>();
    const requestOf = (model: Model) => made.get(model) ?? made.set(model, requestFor(model)).get(model)!;
    try {
      return await askAny(models, requestOf);
    } catch (error) {
      if (!isTurnedAway(error)) throw error;
      if (!(await answersTestQuestion(models, requestOf))) throw error;
    }
    return askAny(models, requestOf).catch((error: unknown) => {
      throw isTurnedAway(error) ? forThisRunOnly(error) : error;
    });
  }

  return { generate };
}

export type ModelClient = ReturnType<typeof createModelClient>;
