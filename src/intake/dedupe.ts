import { hash } from 'node:crypto';
import { MINUTE } from '../domain/clock.ts';
import { Refusal } from '../domain/errors.ts';
import type { Arrival } from '../domain/event.ts';
import type { Inbound } from '../domain/inbound.ts';
import { valueAt } from '../domain/payload.ts';
import { cloudEventOf } from '../integrations/generic.ts';
import { integrationOf } from '../integrations/registry.ts';
import type { Action } from '../mapping/action.ts';
import type { DedupeRule } from '../mapping/compile.ts';
import type { Facts } from '../mapping/facts.ts';
import type { Template } from '../mapping/template.ts';
import { tokenNameOf } from './named-tokens.ts';

const BATCH_WINDOW = 5 * MINUTE;

const digest = (data: string | Uint8Array) => hash('sha256', data, 'base64url');

/** The key that a token caller gave. It counts only together with what is asked, so that a reused key drops nothing. */
export function idempotencyKeyOf({ headers, payload }: Inbound): string | undefined {
  const given =
    headers['idempotency-key']?.trim() ||
    headers['x-openclaw-idempotency-key']?.trim() ||
    (valueAt(payload, 'idempotencyKey') ?? cloudEventOf({ headers, payload })?.deliveryId);
  return typeof given === 'string' || typeof given === 'number'
    ? String(given).trim() || undefined
    : undefined;
}

/**
 * Matches a retry that asks for the same in other bytes, as with a new timestamp or `{{now}}`. Stored ids hold
 * this digest, so the order of an action's fields must stay as it is.
 */
function actionsDigest(actions: Action[], nowText?: string): string {
  const text = JSON.stringify(actions);
  return digest(nowText ? text.replaceAll(nowText, '') : text);
}

export function keyWithActions(key: string, actions: Action[], nowText?: string): string {
  return `key:${key}:${actionsDigest(actions, nowText)}`;
}

/** Matches a retry of the same bytes, whatever has become of its mapping since. */
function requestDigest(bodyDigest: string, { query }: Inbound, { event }: Facts): string {
  return digest(JSON.stringify([bodyDigest, query, event]));
}

/** Renders a template that has a fallback. A failure is noted in the event's history. */
export function renderOrNote(template: Template, facts: Facts): string | undefined {
  try {
    return template(facts) || undefined;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    facts.trace.notes.push(error.message);
    return undefined;
  }
}

/** Most services may send one body as several events, so its name counts too, although it may be unsigned. */
function bodyKey({ body, caller }: Inbound, { event = '' }: Facts): string {
  const isOneEvent = caller.kind === 'sender' && integrationOf(caller.type)?.sender?.hasOneEventPerBody;
  return `body:${digest(body)}:${isOneEvent ? '' : event.toLowerCase()}`;
}

interface MappedEvent {
  inbound: Inbound;
  facts: Facts;
  actions: Action[];
  isBatch: boolean;
  /** By precedence, each with the names that keep its ids apart from the others'. */
  rules: [names: string[], rule: DedupeRule][];
  ttlMs: number;
}

export function dedupeOf({ inbound, facts, actions, isBatch, rules, ttlMs }: MappedEvent): Arrival['dedupe'] {
  for (const [names, rule] of rules) {
    if (rule === false) return undefined;
    if (rule === 'body') return { keys: [bodyKey(inbound, facts)], ttlMs };
    const id = rule && renderOrNote(rule, facts);
    if (id) return { keys: names.map((name) => `${name}\n${id}`), ttlMs };
  }
  if (inbound.deliveryId) return { keys: [`id:${inbound.deliveryId}`], ttlMs };
  const key = idempotencyKeyOf(inbound);
  if (key) {
    const sameRequest = `key:${key}:request:${requestDigest(digest(inbound.body), inbound, facts)}`;
    return { keys: [sameRequest, keyWithActions(key, actions, facts.trace.nowText)], ttlMs };
  }
  if (!isBatch || actions.every(({ kind }) => kind === 'wake')) return undefined;
  const bodyDigest = digest(inbound.body);
  const sameWork = `batch:${bodyDigest}:${actionsDigest(actions, facts.trace.nowText)}`;
  // No key says that this is a retry, and a header may be all that tells two customers' batches apart.
  const sameRequest = `batch:${requestDigest(bodyDigest, inbound, facts)}:${digest(JSON.stringify(inbound.headers))}`;
  return { keys: [sameRequest, sameWork], ttlMs: BATCH_WINDOW };
}

/** A named token's keys are its own, so it can neither suppress another's event nor learn of its run. */
export function ownedBy({ caller }: Inbound, dedupe: NonNullable<Arrival['dedupe']>): Arrival['dedupe'] {
  const name = tokenNameOf(caller);
  return name ? { ...dedupe, keys: dedupe.keys.map((key) => `token:${name}\n${key}`) } : dedupe;
}
