import { parseXml as parseDocument, XmlElement, XmlError, XmlText } from '@rgrove/parse-xml';
import { Refusal } from '../domain/errors.ts';
import { groupFields } from '../domain/payload.ts';
import { tooDeep } from './json.ts';

/** The parser builds a tree in which each element or attribute takes some hundreds of bytes. */
const MOST_NODES = 200_000;
const NODE_START = /<[^/]|=\s*["']/;

/** Without its prefix: `videoId` for `yt:videoId`, `id` for the attribute `@id`, and `text` for `#text`. */
function shortName(name: string): string {
  const colon = name.lastIndexOf(':');
  if (colon >= 0) return name.slice(colon + 1);
  return name.startsWith('@') || name.startsWith('#') ? name.slice(1) : name;
}

/** A sender is free to change its prefixes, so a name keeps one only where a neighbour has the same short name. */
function fieldsOf(entries: [string, unknown][]) {
  const owners = new Map<string, string | undefined>();
  for (const [name] of entries) {
    const short = shortName(name);
    owners.set(short, !owners.has(short) || owners.get(short) === name ? name : undefined);
  }
  const named = entries.map(([name, value]): [string, unknown] => {
    const short = shortName(name);
    return [owners.get(short) ? short : name, value];
  });
  // Most elements repeat no name, so they are spared the cost of grouping.
  return owners.size === entries.length ? Object.fromEntries(named) : groupFields(named);
}

/**
 * Text beside child elements is prose, which would change its meaning without their words. Only the outermost such
 * element repeats them, so that nesting cannot multiply the size.
 */
function valueOf(element: XmlElement, depth: number, maxDepth: number, isInProse = false): unknown {
  if (depth > maxDepth) throw tooDeep(maxDepth);
  const { attributes, children } = element;
  const texts: string[] = [];
  for (const child of children) {
    const text = child instanceof XmlText && child.text.trim();
    if (text) texts.push(text);
  }
  const entries: [string, unknown][] = [];
  for (const name in attributes) {
    if (name !== 'xmlns' && !name.startsWith('xmlns:')) entries.push([`@${name}`, attributes[name]]);
  }
  for (const child of children) {
    if (child instanceof XmlElement)
      entries.push([child.name, valueOf(child, depth + 1, maxDepth, isInProse || texts.length > 0)]);
  }
  if (entries.length === 0) return texts.join(' ');
  if (texts.length > 0) entries.push(['#text', isInProse ? texts.join(' ') : element.text.trim()]);
  return fieldsOf(entries);
}

/** By how the parser's message begins, since the rest of it may hold names from the body. */
const FIXES: [RegExp, string][] = [
  [
    /^(Invalid character \(|Character reference resolves)/,
    'It holds a control character or another that XML forbids, even as a numeric entity. Remove it.',
  ],
  [
    /^(Named entity|Unterminated reference|Invalid character reference)/,
    'Write "&" as &amp;. Only the five entities of XML itself and numeric ones are read.',
  ],
];

/** The parser's own message quotes the body, which must stay out of the log. */
function invalid({ message, line, column }: XmlError): Refusal {
  const fix = FIXES.find(([start]) => start.test(message))?.[1] ?? 'Check its tags and quotes.';
  return new Refusal(
    400,
    'invalid_xml',
    `The body is not valid XML at line ${line}, column ${column}. ${fix}`,
  );
}

/**
 * Gives an object with the root element as its one field. A DOCTYPE is skipped, so no entity is expanded and
 * nothing is fetched. Throws a `Refusal`.
 */
export function parseXml(text: string, maxDepth: number): unknown {
  if (text.split(NODE_START, MOST_NODES + 2).length > MOST_NODES + 1) {
    const message = `XML may have at most ${MOST_NODES} elements and attributes. Send less.`;
    throw new Refusal(413, 'too_many_fields', message);
  }
  try {
    // The parser would mend line ends itself, but in time that grows with the square of their number.
    const root = parseDocument(text.trimStart().replaceAll(/\r\n?/g, '\n')).root!;
    return fieldsOf([[root.name, valueOf(root, 1, maxDepth)]]);
  } catch (error) {
    // The parser recurses, so nesting far past the limit ends at the end of the stack.
    if (error instanceof RangeError) throw tooDeep(maxDepth);
    throw error instanceof XmlError ? invalid(error) : error;
  }
}
