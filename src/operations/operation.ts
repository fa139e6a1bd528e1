import type { z } from 'zod';
import type { Agents } from '../agents/agents.ts';
import { Refusal } from '../domain/errors.ts';
import type { Intake } from '../intake/intake.ts';
import type { Runtime } from '../intake/runtime.ts';
import type { InternalHooks } from '../internal-hooks/internal-hooks.ts';
import type { Completions } from '../queue/completions.ts';
import type { Services } from '../services.ts';
import type { Page } from '../store/history/paging.ts';
import type { CandidateConfig, Comparison } from './compare/sides.ts';
import type { Reload } from './schemas/gateway.ts';

export interface Reloader {
  /** Builds the new config whole, then swaps it in. Reloads take turns, and none rejects. */
  reload(this: void): Promise<Reload>;
  last(): Reload | undefined;
}

/** The parts of the gateway that operations act on. */
export interface AdminParts {
  current(this: void): Runtime;
  intake: Intake;
  completions: Completions;
  reloader: Reloader;
  internalHooks: InternalHooks;
  agents: Agents;
  ingressUrl: string;
  /** Resolves at once with the reason that counts, which is the first that was given. */
  requestStop(this: void, reason: 'stop' | 'restart'): Promise<'stop' | 'restart'>;
  /** Aborts when the gateway begins to stop. */
  stopping: AbortSignal;
  /** Loads another config beside the one in force. Rejects with a `SetupError`. */
  openComparison(this: void, candidate: CandidateConfig): Promise<Comparison>;
}

export interface OperationContext extends Services, AdminParts {
  startedAt: number;
}

/** One thing that an operator can ask or do. It knows nothing of HTTP beyond its address. */
export interface Operation<Input extends z.ZodObject = z.ZodObject, Answer extends z.ZodType = z.ZodType> {
  method: 'get' | 'post';
  /** Such as `/api/runs/{id}/cancel`. */
  path: string;
  summary: string;
  /** The fields that the path names come from it; the rest from the query of a GET or the body of a POST. */
  input?: Input;
  answer: Answer;
  /** Throws a `Refusal` for what cannot be done. `hangUp` aborts once the caller no longer waits. */
  run(
    context: OperationContext,
    input: z.output<Input>,
    hangUp: AbortSignal,
  ): z.output<Answer> | Promise<z.output<Answer>>;
}

export function defineOperation<Input extends z.ZodObject, Answer extends z.ZodType>(
  operation: Operation<Input, Answer>,
): Operation<Input, Answer> {
  return operation;
}

export function found<Item>(item: Item | undefined, kind: string, id: string): Item {
  if (item !== undefined) return item;
  throw new Refusal(
    404,
    'not_found',
    `There is no ${kind} ${id}. Check the id; finished work is also pruned in time.`,
  );
}

const MOST_EMPTY_PAGES = 50;

/** A search that no index serves gives empty pages, and reading on here costs far less than a request for each. */
export async function firstMatches<Query extends { cursor?: string }, Item>(
  list: (query: NoInfer<Query>) => Promise<Page<Item>>,
  query: Query,
): Promise<Page<Item>> {
  let page = await list(query);
  for (let read = 1; page.items.length === 0 && page.next && read < MOST_EMPTY_PAGES; read++)
    page = await list({ ...query, cursor: page.next });
  return page;
}
