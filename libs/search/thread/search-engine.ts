import Database from 'better-sqlite3';
import type { Mask } from '../../withholding/domain/mask.js';
import { LRUCache } from 'lru-cache';
import type { SearchHit, SearchKind, SearchOptions } from '../../contracts/search.js';
import { Sql } from '../../event-sourcing/projections/sql.js';
import { IndexFile, matchExpression, type IndexedPassage, type Scope } from './index-file.js';
import { Indexer } from './indexer.js';
import { parseQuery, snippetOf } from './matching.js';
import { passageReader, type Subject } from './source.js';
import { sourcesIn, type Sources } from './sources.js';

export interface SearchFiles {
  readModels: string;
  index: string;
}

export interface Search extends Pick<SearchOptions, 'source' | 'in'> {
  viewer: Viewer;
  query: string;
  /** The `next` of the page before. */
  from?: number;
  limit: number;
}

export interface Found {
  hits: SearchHit[];
  next?: number;
}

/** All of its work is synchronous, so a server gives it a thread. It only reads the read models. */
export class SearchEngine {
  private readonly readModels: Database.Database;
  private readonly index: IndexFile;
  private readonly sources: Sources;

  constructor(files: SearchFiles) {
    this.readModels = new Database(files.readModels, { readonly: true });
    this.sources = sourcesIn(new Sql(this.readModels));
    this.index = new IndexFile(files.index);
  }

  indexer(secrets: string[], versions = ''): Indexer {
    return new Indexer(this.index, this.sources, secrets, versions);
  }

  /** The index only nominates. A hit must hold the query in the text that its reader would get now. */
  find(search: Search, mask: Mask): Found {
    const { index, sources } = this;
    const { viewer, query, from = Number.MAX_SAFE_INTEGER, limit } = search;
    const phrases = parseQuery(query);
    const sight = sightOf(index, sources, viewer, search);
    const hits: SearchHit[] = [];
    if (phrases.length === 0 || sight.scopes.length === 0) return { hits };

    const read = passageReader(sources, mask);
    const subjects = new LRUCache<string, Subject>({ max: 100 });
    for (const candidate of index.matches(matchExpression(phrases, sight.scopes), from)) {
      if (!sight.allows(candidate)) continue;
      const { kind, subject: id, sequence } = candidate;
      const subject = subjects.get(id) ?? sources[kind].subject(id);
      subjects.set(id, subject);
      const passage = subject && sequence >= subject.firstShown ? read(candidate) : undefined;
      const snippet = passage && snippetOf(passage.text, phrases);
      if (!subject || !passage || !snippet) continue;
      if (hits.length === limit) return { hits, next: candidate.id };
      const { message = null, branch = null, label, at } = passage;
      const link = marking(`/cockpit${sources[kind].linkTo(id, passage)}`, snippet);
      const { title } = subject;
      hits.push({ source: kind, id, title, sequence, message, branch, label, at, snippet, link });
    }
    return { hits };
  }

  close(): void {
    this.index.close();
    this.readModels.close();
  }
}

/** The cockpit marks the words as the text spells them, so it needs none of the rules by which they matched. */
function marking(link: string, snippet: SearchHit['snippet']): string {
  const words = new Set(snippet.filter(({ isMatch }) => isMatch).map(({ text }) => text));
  const marks = new URLSearchParams([...words].map((word): [string, string] => ['mark', word]));
  return `${link}${link.includes('?') ? '&' : '?'}${marks.toString()}`;
}

/** Each scope costs FTS5 an iterator. */
const MAX_CONVERSATION_SCOPES = 300;

export interface Viewer {
  id: string;
  seesAllExecutions: boolean;
  seesTasks: boolean;
}

/** What one search may show. The scopes narrow the index's work, and `allows` has the last word. */
export interface Sight {
  scopes: Scope[];
  allows(passage: Pick<IndexedPassage, 'kind' | 'subject' | 'owner'>): boolean;
}

export function sightOf(
  index: IndexFile,
  sources: Sources,
  viewer: Viewer,
  { source: onlyKind, in: onlySubject }: SearchOptions,
): Sight {
  const observed = new LRUCache<string, boolean>({
    max: 1000,
    memoMethod: (id) => sources.conversation.isObservedBy(viewer.id, id),
  });
  const isWanted = (kind: string): boolean => kind === (onlyKind ?? kind);
  const allows: Sight['allows'] = ({ kind, subject, owner }) => {
    const maySee: Record<SearchKind, boolean> = {
      conversation: kind === 'conversation' && observed.memo(subject),
      execution: viewer.seesAllExecutions || owner === viewer.id,
      task: viewer.seesTasks,
    };
    return maySee[kind] && isWanted(kind) && subject === (onlySubject ?? subject);
  };
  if (onlySubject !== undefined) {
    const named = index.subjects([onlySubject]).filter((one) => allows({ ...one, subject: one.name }));
    return { allows, scopes: named.map(({ kind, name }) => [kind, 'subject', name]) };
  }
  const scopes = conversationScopes(sources, viewer.id);
  scopes.push(viewer.seesAllExecutions ? ['execution'] : ['execution', 'owner', viewer.id]);
  if (viewer.seesTasks) scopes.push(['task']);
  return { allows, scopes: scopes.filter(([kind]) => isWanted(kind)) };
}

/** One scope stands for the viewer's own conversations, and past the limit for those of whoever shared many. */
function conversationScopes({ conversation }: Sources, viewer: string): Scope[] {
  const scopes: Scope[] = [];
  for (const owner of conversation.ownersSharingWith(viewer)) {
    const room = owner === viewer ? 0 : Math.max(0, MAX_CONVERSATION_SCOPES - scopes.length);
    const shared = conversation.sharedBy(owner, viewer, room + 1);
    if (shared.length > room) scopes.push(['conversation', 'owner', owner]);
    else scopes.push(...shared.map((name): Scope => ['conversation', 'subject', name]));
  }
  return scopes;
}
