import Database from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import type { SearchHit, SearchOptions } from '../../contracts/search.js';
import { IndexFile } from './index-file/index-file.js';
import { matchExpression } from './index-file/terms.js';
import { Indexer } from './indexer.js';
import { sightOf, type Viewer } from './sight.js';
import type { Subject } from './sources/source.js';
import { passageReader, sourcesIn, type Sources } from './sources/sources.js';
import { parseQuery } from './text/query.js';
import { snippetOf } from './text/snippet.js';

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
  readonly indexer: Indexer;
  private readonly readModels: Database.Database;
  private readonly index: IndexFile;
  private readonly sources: Sources;

  constructor(files: SearchFiles, secrets: string[]) {
    this.readModels = new Database(files.readModels, { readonly: true });
    this.sources = sourcesIn(this.readModels);
    this.index = new IndexFile(files.index);
    this.indexer = new Indexer(this.index, this.sources, secrets);
  }

  /** The index only nominates. A hit must hold the query in the text that its reader would get now. */
  find(search: Search): Found {
    const { index, sources } = this;
    const { viewer, query, from = Number.MAX_SAFE_INTEGER, limit } = search;
    const phrases = parseQuery(query);
    const sight = sightOf(index, sources, viewer, search);
    const hits: SearchHit[] = [];
    if (phrases.length === 0 || sight.scopes.length === 0) return { hits };

    const read = passageReader(sources, this.indexer.mask);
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
      const link = `/cockpit${sources[kind].linkTo(id, passage)}`;
      hits.push({
        source: kind,
        id,
        title: subject.title,
        sequence,
        message,
        branch,
        label,
        at,
        snippet,
        link,
      });
    }
    return { hits };
  }

  close(): void {
    this.index.close();
    this.readModels.close();
  }
}
