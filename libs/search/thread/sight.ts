import type { SearchKind, SearchOptions } from '../../contracts/search.js';
import type { IndexedPassage, IndexFile } from './index-file/index-file.js';
import type { Scope } from './index-file/terms.js';
import type { Sources } from './sources/sources.js';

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
  const observed = new Set(sources.conversation.observedBy(viewer.id));
  const isWanted = (kind: string): boolean => kind === (onlyKind ?? kind);
  const allows: Sight['allows'] = ({ kind, subject, owner }) => {
    const maySee: Record<SearchKind, boolean> = {
      conversation: observed.has(subject),
      execution: viewer.seesAllExecutions || owner === viewer.id,
      task: viewer.seesTasks,
    };
    return maySee[kind] && isWanted(kind) && subject === (onlySubject ?? subject);
  };
  if (onlySubject !== undefined) {
    const named = index.subjects([onlySubject]).filter((one) => allows({ ...one, subject: one.name }));
    return { allows, scopes: named.map(({ kind, name }) => [kind, 'subject', name]) };
  }
  const scopes = conversationScopes(index, [...observed]);
  scopes.push(viewer.seesAllExecutions ? ['execution'] : ['execution', 'owner', viewer.id]);
  if (viewer.seesTasks) scopes.push(['task']);
  return { allows, scopes: scopes.filter(([kind]) => isWanted(kind)) };
}

/** One scope stands for an owner whose conversations are all observed. Past the limit, also for those who shared most. */
function conversationScopes(index: IndexFile, observed: string[]): Scope[] {
  const byOwner = new Map<string, Scope[]>();
  for (const { name, owner } of index.subjects(observed)) {
    const ofOwner = byOwner.get(owner) ?? [];
    ofOwner.push(['conversation', 'subject', name]);
    byOwner.set(owner, ofOwner);
  }
  const scopes: Scope[] = [];
  for (const [owner, ofOwner] of [...byOwner].sort(([, one], [, other]) => one.length - other.length)) {
    const seesAll = ofOwner.length === index.countOwned('conversation', owner);
    if (!seesAll && scopes.length + ofOwner.length <= MAX_CONVERSATION_SCOPES) scopes.push(...ofOwner);
    else scopes.push(['conversation', 'owner', owner]);
  }
  return scopes;
}
