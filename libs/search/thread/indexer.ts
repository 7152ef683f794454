import { LRUCache } from 'lru-cache';
import { digestOf } from '../../contracts/digest.js';
import { WITHHELD } from '../../contracts/index.js';
import { SEARCH_KINDS } from '../../contracts/search.js';
import { Mask } from '../../withholding/domain/mask.js';
import { scopeTerm, termsOf, type IndexFile, type Progress } from './index-file.js';
import { passageReader, type Row, type Source } from './source.js';
import type { Sources } from './sources.js';

/** Each commit adds an FTS5 segment, so shorter turns would index more slowly. */
const TURN_MS = 250;
const PASSAGES_PER_REMASK = 1000;
const NEWEST = Number.MAX_SAFE_INTEGER;

/** How far a source has been indexed, and the rows after that which have been read. */
interface Tail {
  source: Source;
  rowid: number;
  waiting: Row[];
}

/** Follows the read models into the index, which only ever takes masked text. */
export class Indexer {
  private mask = new Mask([]);
  private readonly progress: Progress;
  private readonly tails: Tail[];
  private readonly subjects = new LRUCache<string, { id: number; scopeTerms: string }>({ max: 10_000 });

  constructor(
    private readonly index: IndexFile,
    private readonly sources: Sources,
    secrets: string[],
    versions: string,
  ) {
    const reachedRow = (source: Source): number | undefined => {
      const key = index.progress().reached[source.kind];
      const row = key && source.rowHolding(key);
      if (!key) return 0;
      return row?.sequence === key.sequence ? row.rowid : undefined;
    };
    const all = SEARCH_KINDS.map((kind) => sources[kind]);
    const isOfAnotherLog = all.some((source) => reachedRow(source) === undefined);
    if (isOfAnotherLog || index.progress().versions !== versions) index.clear();
    this.progress = { ...index.progress(), versions };
    this.tails = all.map((source) => ({ source, rowid: reachedRow(source) ?? 0, waiting: [] }));
    this.withhold(secrets);
  }

  /** Sets the secrets. If they are others than before, all that is indexed is looked at again. */
  withhold(secrets: string[]): void {
    this.mask = new Mask(secrets);
    const mask = digestOf(secrets);
    if (mask === this.progress.mask) return;
    Object.assign(this.progress, { mask, remaskFrom: this.index.passages(NEWEST, 1)[0]?.id ?? 0 });
    this.index.saveProgress(this.progress);
  }

  /** Indexes until the time given, or a little longer. Says whether the index has caught up with the read models. */
  takeTurn(deadline = Date.now() + TURN_MS): boolean {
    if (this.refill().length === 0 && this.progress.remaskFrom === 0) return true;
    return this.index.transaction(() => {
      const isCaughtUp = this.follow(deadline) && this.remask(deadline);
      this.index.saveProgress(this.progress);
      return isCaughtUp;
    });
  }

  private refill(tails = this.tails): Tail[] {
    for (const tail of tails)
      if (tail.waiting.length === 0) tail.waiting = tail.source.rowsAfter(tail.rowid).reverse();
    return tails.filter(({ waiting }) => waiting.length > 0);
  }

  /** Takes the oldest row of any source first, since the order of the index is the order of the hits. */
  private follow(deadline: number): boolean {
    for (let tails = this.refill(); tails.length > 0; tails = this.refill(tails)) {
      const nextTime = ({ waiting }: Tail): string => waiting.at(-1)?.at ?? '';
      const tail = tails.reduce((one, other) => (nextTime(other) < nextTime(one) ? other : one));
      const row = tail.waiting.pop() as Row;
      this.add(tail.source, row);
      tail.rowid = row.rowid;
      this.progress.reached[tail.source.kind] = { subject: row.subject, sequence: row.sequence };
      if (Date.now() > deadline) return this.refill(tails).length === 0;
    }
    return true;
  }

  private add(source: Source, row: Row): void {
    const subject = this.subjectOf(source, row.subject);
    if (!subject) return;
    for (const { sequence, text } of source.passagesOf(row, this.mask))
      if (text.trim() !== '')
        this.index.add(subject.id, sequence, termsOf(text, subject.scopeTerms), text.includes(WITHHELD));
  }

  private remask(deadline: number): boolean {
    const read = passageReader(this.sources, this.mask);
    while (this.progress.remaskFrom > 0) {
      const passages = this.index.passages(this.progress.remaskFrom, PASSAGES_PER_REMASK);
      for (const passage of passages.reverse()) {
        const text = read(passage)?.text ?? '';
        const isMasked = text.includes(WITHHELD);
        if (!isMasked && !passage.isMasked) continue;
        const scopeTerms = this.subjectOf(this.sources[passage.kind], passage.subject)?.scopeTerms ?? '';
        this.index.replace(passage.id, termsOf(text, scopeTerms), isMasked);
      }
      this.progress.remaskFrom = (passages[0]?.id ?? 1) - 1;
      if (Date.now() > deadline) break;
    }
    return this.progress.remaskFrom === 0;
  }

  private subjectOf(source: Source, name: string): { id: number; scopeTerms: string } | undefined {
    const { kind } = source;
    const key = `${kind} ${name}`;
    const owner = this.subjects.has(key) ? undefined : source.subject(name)?.owner;
    if (owner !== undefined) {
      const terms = [
        scopeTerm([kind]),
        scopeTerm([kind, 'owner', owner]),
        scopeTerm([kind, 'subject', name]),
      ];
      this.subjects.set(key, { id: this.index.subjectId(kind, name, owner), scopeTerms: terms.join(' ') });
    }
    return this.subjects.get(key);
  }
}
