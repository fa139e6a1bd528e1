import { hash } from 'node:crypto';
import type { MappingConfig } from '../config/schema/mappings.ts';

/** What is remembered of a mapping, to know it again after the config has been edited. */
export interface KnownMapping {
  id: string;
  path: string;
  /** Digests of its `match`, and of all its other settings but `id`. */
  match: string;
  rest: string;
  /** The config gives it its id, so no mapping without one may take that. */
  isNamed?: boolean;
  /** The ids that it had before it was renamed, the latest first. */
  formerIds?: string[];
}

export interface Renaming {
  from: string;
  to: string;
}

const digest = (value: object) => hash('sha256', JSON.stringify(value), 'base64url').slice(0, 16);

function describe({ id, match, ...rest }: MappingConfig): Omit<KnownMapping, 'id'> {
  return { path: match.path ?? '', match: digest(match), rest: digest(rest), isNamed: id !== undefined };
}

const UNCHANGED = ['match', 'rest'] as const;
const SAME_PATH = ['path'] as const;

/** The likenesses by which a mapping is recognised, the surest first. Within a tier, the order is only a guess. */
const TIERS = [[UNCHANGED], [['match'], ['path', 'rest']], [SAME_PATH]] as const;

type Likeness = (typeof TIERS)[number][number];

/** The path of a mapping that is gone. No mapping has it, so that one comes back only with the same `match`. */
const GONE = '\n';

function isAlike(old: KnownMapping, mapping: Omit<KnownMapping, 'id'>, fields: Likeness): boolean {
  // A new id on a known path, or with a match that has been gone, may as well be a new mapping.
  if ((old.isNamed || mapping.isNamed) && (fields === SAME_PATH || old.path === GONE)) return false;
  return fields.every((field) => old[field] === mapping[field]);
}

/**
 * Gives every mapping its id. Pauses, budgets and seen ids hang on it, so one without an `id` of its own keeps
 * the one that it had in `known`, wherever it has moved. A new one is named after its position, or the next free
 * number. An id is never given to another mapping, which would inherit what hangs on it. A mapping whose `id`
 * was added, changed or removed is recognised in the same way, and listed in `renamings`. So is each that might
 * as well be a known one whose id went to another, since a wrong guess must not lift a pause or a budget. The
 * `known` that is returned begins with the mappings, in their order.
 */
export function assignIds(
  mappings: MappingConfig[],
  known: KnownMapping[],
): { known: KnownMapping[]; renamings: Renaming[] } {
  const described = mappings.map(describe);
  const given = mappings.map(({ id }) => id);
  const earlier = given.map((id) => known.find((old) => old.id === id && old.path !== GONE));
  const unclaimed = new Set(known.filter(({ id }) => !given.includes(id)));
  /** For each mapping, all the known ones that it might be. */
  const candidates: KnownMapping[][] = [];
  for (const tier of TIERS) {
    for (const [index, mapping] of described.entries()) {
      if (earlier[index] || tier[0] === UNCHANGED) continue;
      const alike = [...unclaimed].filter((old) => tier.some((fields) => isAlike(old, mapping, fields)));
      (candidates[index] ??= []).push(...alike);
    }
    for (const fields of tier) {
      for (const [index, mapping] of described.entries()) {
        earlier[index] ??= unclaimed.values().find((old) => isAlike(old, mapping, fields));
        unclaimed.delete(earlier[index]!);
      }
    }
  }

  const used = new Set([...given, ...known.map(({ id }) => id)]);
  const renamings: Renaming[] = [];
  const present = described.map((mapping, index): KnownMapping => {
    const old = earlier[index];
    // One whose `id` is taken away again gets back the one that it had without it.
    const kept = old?.isNamed
      ? unclaimed.values().find(({ id, isNamed }) => !isNamed && old.formerIds?.includes(id))
      : old;
    let id = given[index] ?? kept?.id;
    for (let number = index + 1; id === undefined; number++) {
      if (!used.has(`mapping-${number}`)) id = `mapping-${number}`;
    }
    used.add(id);
    for (const other of candidates[index] ?? []) {
      // One that was already gone beside this mapping would pass its pause on again at every edit.
      const wasAnother = other.path === GONE && old !== undefined && old.path !== GONE;
      if (other !== old && !wasAnother) renamings.push({ from: other.id, to: id });
    }
    if (!old || old.id === id) return { id, ...mapping, formerIds: old?.formerIds };
    renamings.push({ from: old.id, to: id });
    return { id, ...mapping, formerIds: [old.id, ...(old.formerIds ?? [])].filter((each) => each !== id) };
  });
  const gone = known
    .filter((old) => !present.some(({ id }) => id === old.id))
    .map((old) => ({ ...old, path: GONE }));
  return { known: [...present, ...gone], renamings };
}
