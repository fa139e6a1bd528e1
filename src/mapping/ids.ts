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

type Description = Omit<KnownMapping, 'id'>;

export interface Renaming {
  from: string;
  to: string;
}

const digest = (value: object) => hash('sha256', JSON.stringify(value), 'base64url').slice(0, 16);

function describe({ id, match, ...rest }: MappingConfig): Description {
  return { path: match.path ?? '', match: digest(match), rest: digest(rest), isNamed: id !== undefined };
}

const UNCHANGED = ['match', 'rest'] as const;
const SAME_PATH = ['path'] as const;

/** The likenesses by which a mapping is recognised, the surest first. Within a tier, the order is only a guess. */
const TIERS = [[UNCHANGED], [['match'], ['path', 'rest']], [SAME_PATH]] as const;

type Likeness = (typeof TIERS)[number][number];

/** The path of a mapping that is gone. No mapping has it, so that one comes back only with the same `match`. */
const GONE = '\n';

function isAlike(old: KnownMapping, mapping: Description, fields: Likeness): boolean {
  // A new id on a known path, or with a match that has been gone, may as well be a new mapping.
  if ((old.isNamed || mapping.isNamed) && (fields === SAME_PATH || old.path === GONE)) return false;
  return fields.every((field) => old[field] === mapping[field]);
}

const sharesSettings = (old: KnownMapping | undefined, mapping: Description) =>
  old?.match === mapping.match || old?.rest === mapping.rest;

interface Recognised {
  mapping: Description;
  /** The known mapping that it most likely is. */
  old?: KnownMapping;
  /** All the known ones that it might be. */
  candidates: KnownMapping[];
}

function recognise(mappings: MappingConfig[], known: KnownMapping[]): Recognised[] {
  const present = known.filter(({ path }) => path !== GONE);
  const all = mappings.map((settings): Recognised => {
    return { mapping: describe(settings), old: present.find(({ id }) => id === settings.id), candidates: [] };
  });
  const unclaimed = new Set(known.filter((old) => !mappings.some(({ id }) => id === old.id)));
  for (const tier of TIERS) {
    for (const { mapping, old, candidates } of all) {
      if (old || tier[0] === UNCHANGED) continue;
      candidates.push(...unclaimed.values().filter((it) => tier.some((by) => isAlike(it, mapping, by))));
    }
    for (const fields of tier) {
      for (const each of all) {
        each.old ??= unclaimed.values().find((old) => isAlike(old, each.mapping, fields));
        unclaimed.delete(each.old!);
      }
    }
  }

  // A mapping may also have moved to another path, or have left its id to quite another one.
  const lost = new Set(present);
  for (const { old, mapping } of all) if (sharesSettings(old, mapping)) lost.delete(old!);
  for (const each of all) {
    if (!sharesSettings(each.old, each.mapping))
      each.candidates.push(...lost.values().filter((old) => sharesSettings(old, each.mapping)));
    // One that was already gone beside this mapping would pass its pause on again at every edit.
    if (each.old && each.old.path !== GONE)
      each.candidates = each.candidates.filter(({ path }) => path !== GONE);
  }
  return all;
}

/**
 * Gives every mapping its id. Pauses, budgets and seen ids hang on it, so one without an `id` of its own keeps
 * the one that it had in `known`, wherever it has moved. A new one is named after its position, or the next free
 * number. An id is never given to another mapping, which would inherit what hangs on it. A mapping whose `id`
 * was added, changed or removed is recognised in the same way, and listed in `renamings`. The `known` that is
 * returned begins with the mappings, in their order.
 *
 * A wrong guess must not lift a pause or a budget. So where there is doubt, no mapping keeps the old id, which
 * holds its runs, and `renamings` lists each that might be its successor.
 */
export function assignIds(
  mappings: MappingConfig[],
  known: KnownMapping[],
): { known: KnownMapping[]; renamings: Renaming[] } {
  const all = recognise(mappings, known);
  const given = mappings.map(({ id }) => id);

  function keptId(each: Recognised): string | undefined {
    const { old, candidates } = each;
    if (!old || candidates.some((candidate) => candidate !== old)) return undefined;
    if (all.some((other) => other !== each && other.candidates.includes(old))) return undefined;
    if (!old.isNamed) return old.id;
    // One whose `id` is taken away again gets back the one that it had without it.
    const isFree = (it: KnownMapping) => !given.includes(it.id) && !all.some((other) => other.old === it);
    return known.find((it) => !it.isNamed && old.formerIds?.includes(it.id) && isFree(it))?.id;
  }

  const used = new Set([...given, ...known.map(({ id }) => id)]);
  const renamings: Renaming[] = [];
  const present = all.map((each, index): KnownMapping => {
    const { mapping, old, candidates } = each;
    let id = given[index] ?? keptId(each);
    for (let number = index + 1; id === undefined; number++) {
      if (!used.has(`mapping-${number}`)) id = `mapping-${number}`;
    }
    used.add(id);
    for (const from of new Set([old, ...candidates]))
      if (from && from.id !== id) renamings.push({ from: from.id, to: id });
    if (!old || old.id === id) return { id, ...mapping, formerIds: old?.formerIds };
    return {
      id,
      ...mapping,
      formerIds: [old.id, ...(old.formerIds ?? [])].filter((former) => former !== id),
    };
  });
  const gone = known
    .filter((old) => !present.some(({ id }) => id === old.id))
    .map((old) => ({ ...old, path: GONE }));
  return { known: [...present, ...gone], renamings };
}
