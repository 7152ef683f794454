import { WITHHELD } from '../../contracts/index.js';
import { begunAtEnd, encodingsOf, endedAtStart, formsOf, Pieces, type Span } from './pieces.js';
import * as imports from '../../contracts/imports.js';
import * as contracts from '../../contracts/index.js';
import * as search from '../../contracts/search.js';
import * as tasks from '../../contracts/tasks/index.js';
import * as usage from '../../contracts/usage-report.js';

/** At a cut, this much of a secret is taken for the secret. Less would hide the ends of ordinary words. */
const MIN_CUT_LENGTH = 4;
const TEXT_FIELDS = ['text', 'argumentsText', 'summary'];

/** Which ends of a text are cuts, beyond which it goes on. */
interface Cuts {
  start?: boolean;
  end?: boolean;
}

/** Replaces a fixed set of secrets, and pieces of them. Whatever holds none is given back as the same value. */
export class Mask {
  /** In bytes of UTF-8, which are never fewer than its characters. */
  readonly longestForm: number;
  /** For bytes that are read as Latin-1, in which each is one character. */
  readonly inBytes: Pieces;
  private readonly forms: string[];
  private readonly pieces: Pieces;

  constructor(secrets: string[]) {
    const [forms, encodings] = [[...new Set(secrets.flatMap(formsOf))], secrets.flatMap(encodingsOf)];
    this.forms = [...forms, ...encodings];
    this.longestForm = this.forms.reduce((longest, form) => Math.max(longest, Buffer.byteLength(form)), 0);
    this.pieces = new Pieces(forms, encodings);
    this.inBytes = new Pieces(
      forms.map((form) => Buffer.from(form).toString('latin1')),
      encodings,
    );
  }

  get isEmpty(): boolean {
    return this.forms.length === 0;
  }

  /** Mask a text before cutting a snippet or a summary from it: a few characters of a secret are not found. */
  text(text: string): string {
    return replaced(text, this.spans(text));
  }

  /** Masks the content of a JSON value, and leaves the keys, ids and states by which programs read it. */
  value<Value>(value: Value): Value {
    return this.isEmpty ? value : (this.walk(value, '', 'records') as Value);
  }

  /**
   * As `value`, and also finds what is cut between two fragments of a message. Keep it from JSON whose shape a
   * caller chose, who could learn a secret letter by letter from which starts of it are hidden.
   */
  messages<Value>(value: Value): Value {
    return this.isEmpty ? value : (this.walk(value, '', 'messages') as Value);
  }

  /** Tells, without parsing, whether `value` could change what `JSON.stringify` wrote. */
  isInJson(json: string): boolean {
    return this.pieces.mayBeInJson(json);
  }

  /** Masks streamed text, of which more may follow. The deltas before it come newest first, and few are read. */
  delta(text: string, earlier: Iterable<string>): string {
    let before = '';
    if (this.mayBeginInside(text)) {
      for (const delta of earlier) {
        before = delta + before;
        if (before.length >= this.longestForm || !this.mayBeginInside(before + text)) break;
      }
    }
    const spans = this.spans(before + text, { end: true })
      .map(([start, end]): Span => [start - before.length, end - before.length])
      .filter(([, end]) => end > 0);
    // An earlier delta has shown the marker of a secret that began this far back.
    const [first] = spans;
    return first && first[0] <= -MIN_CUT_LENGTH
      ? replaced(text, spans).slice(WITHHELD.length)
      : replaced(text, spans);
  }

  /** Where the secrets are, in order and apart from each other. */
  private spans(text: string, cuts: Cuts = {}): Span[] {
    const spans = this.pieces.spansIn(text);
    for (const form of cuts.start || cuts.end ? this.forms : []) {
      const ended = cuts.start ? endedAtStart(form, text) : 0;
      if (ended >= MIN_CUT_LENGTH) spans.push([0, ended]);
      const begun = cuts.end ? begunAtEnd(form, text) : 0;
      if (begun >= MIN_CUT_LENGTH) spans.push([text.length - begun, text.length]);
    }
    return merged(spans);
  }

  private mayBeginInside(text: string): boolean {
    return this.forms.some((form) => form.includes(text, 1) || endedAtStart(form, text) > 0);
  }

  private walk(value: unknown, field: string, within: 'records' | 'messages' | 'free-form'): unknown {
    const isFree = within === 'free-form';
    if (typeof value === 'string') return !isFree && isName(field, value) ? value : this.text(value);
    if (typeof value !== 'object' || value === null) return value;
    const cuts = within === 'messages' ? cutsOf(value) : undefined;
    const entries = Object.entries(value);
    const masked = entries.map(([key, item]): [string, unknown] => [
      isFree && !isName(key, key) ? this.text(key) : key,
      cuts && typeof item === 'string' && TEXT_FIELDS.includes(key)
        ? replaced(item, this.spans(item, cuts))
        : this.walk(item, Array.isArray(value) ? field : key, isFreeForm(key) ? 'free-form' : within),
    ]);
    if (entries.every(([key, item], index) => key === masked[index]?.[0] && item === masked[index][1]))
      return value;
    return Array.isArray(value) ? masked.map(([, item]) => item) : Object.fromEntries(masked);
  }
}

/** A block that is still being streamed has no `fragment`, and is cut at its end. */
function cutsOf(value: { block?: unknown; fragment?: unknown; lastFragment?: unknown }): Cuts | undefined {
  if (typeof value.block !== 'number') return undefined;
  return { start: Boolean(value.fragment), end: value.lastFragment !== true };
}

function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const [start, end] of spans.sort(([one], [other]) => one - other)) {
    const last = apart.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else apart.push([start, end]);
  }
  return apart;
}

function replaced(text: string, spans: Span[]): string {
  let masked = '';
  let from = 0;
  for (const [start, end] of spans) {
    masked += text.slice(from, Math.max(start, 0)) + WITHHELD;
    from = end;
  }
  return masked + text.slice(from);
}

const FILLER = '*';

/**
 * Overwrites each secret's UTF-8 with as many asterisks, so that sizes and offsets stay true. As many bytes as one
 * can have are held back for the next chunk.
 */
export async function* maskBytes(
  mask: Mask,
  chunks: AsyncIterable<Buffer | string> | Iterable<Buffer | string>,
  onFound?: () => void,
): AsyncGenerator<Buffer> {
  let [original, masked, start] = ['', Buffer.alloc(0), true];
  const overwrite = (end: boolean): void => {
    for (const span of mask.inBytes.spansIn(original, { start, end })) {
      masked.fill(FILLER, ...span);
      onFound?.();
    }
  };
  for await (const chunk of chunks) {
    const bytes = Buffer.from(chunk);
    original += bytes.toString('latin1');
    masked = Buffer.concat([masked, bytes]);
    overwrite(false);
    const cut = Math.max(original.length - mask.longestForm, 0);
    yield masked.subarray(0, cut);
    [original, masked, start] = [original.slice(cut), masked.subarray(cut), start && cut === 0];
  }
  overwrite(true);
  yield masked;
}

/** These hold JSON whose shape a caller chose, so all of it is content, keys too. */
const FREE_FORM = new Set(['input', 'output', 'inputSchema']);

/** Names, times and links that a contract calls plain text in some place, or that none describes. */
const UNDECLARED = `id role type outcome state code capability facts position schema_version protocol_version
  actor by madeBy promptedBy exportedBy started_by cancelled_by branch workspace server executions execution_id event_id
  correlation correlation_id causation nextCursor token url link self cancel events websocket cockpit
  at timestamp created_at started_at finished_at day from to timeZone`;

interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

/** Finding them walks every contract, which a server that withholds nothing need never do. */
let nameFields: Set<string> | undefined;

function isFreeForm(field: string): boolean {
  return FREE_FORM.has(field);
}

/** Whether programs go by this value, as by an id, a state or a time. A field that is not known here holds content. */
export function isName(field: string, value: string): boolean {
  nameFields ??= new Set([
    ...UNDECLARED.split(/\s+/),
    ...declaredNames([contracts, imports, search, tasks, usage]),
  ]);
  return nameFields.has(field) && !/\s/.test(value);
}

/** The fields whose strings have a pattern or a fixed set of values, in every contract that has them. */
function declaredNames(modules: object[]): string[] {
  const schemas = new Set<object>(modules);
  const isNameEverywhere = new Map<string, boolean>();
  // A set gives what is added while it is walked.
  for (const schema of schemas) {
    for (const inner of Object.values(schema) as unknown[])
      if (typeof inner === 'object' && inner) schemas.add(inner);
    for (const [field, declared] of Object.entries((schema as Schema).properties ?? {}))
      for (const string of stringsIn(declared)) {
        const isFixed = ['const', 'enum', 'pattern', 'format'].some((keyword) => keyword in string);
        isNameEverywhere.set(field, isFixed && (isNameEverywhere.get(field) ?? true));
      }
  }
  return [...isNameEverywhere.keys()].filter((field) => isNameEverywhere.get(field));
}

function stringsIn(schema: Schema): Schema[] {
  if (schema.type?.includes('string') || 'const' in schema || 'enum' in schema) return [schema];
  return [schema.items ?? [], schema.anyOf ?? [], schema.oneOf ?? []].flat().flatMap(stringsIn);
}
