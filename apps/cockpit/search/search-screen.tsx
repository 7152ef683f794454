import { Activity, ListChecks, MessageSquare, Search, SearchX, X, type LucideIcon } from 'lucide-react';
import { useCallback, useEffect, useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { SearchHit, SearchKind } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useListed } from '../conversation-list/conversations.js';
import { Screen } from '../screen/screen.js';
import { choose, useAddress, useChoice } from '../ui/address.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { Filter } from '../ui/fields.js';
import { PagedList } from '../ui/paged-list.js';
import { Empty } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import './search.css';

const TYPING_PAUSE_MS = 200;
/** Seldom, since a running build that matches would move the hits from under the pointer. */
const SETTLED_REFRESH_MS = 30_000;
const SOURCES: Record<SearchKind, { label: string; icon: LucideIcon }> = {
  conversation: { label: 'Conversations', icon: MessageSquare },
  execution: { label: 'Executions', icon: Activity },
  task: { label: 'Tasks', icon: ListChecks },
};

/** The address holds the search, so that Back from a hit returns to it. */
export default function SearchScreen(): ReactNode {
  const address = useAddress();
  const query = address.get('q') ?? '';
  const source = useChoice('source', SOURCES);
  const within = address.get('in') ?? undefined;
  const title = useListed(within).value?.title;
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const pause = setTimeout(() => {
      choose({ q: typed });
      setTyped(undefined);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(pause);
  }, [typed]);

  return (
    <Screen title="Search">
      <div className="search-bar" role="search">
        <input
          type="search"
          className="input"
          aria-label="Text to find"
          placeholder="Words, code or a “phrase”"
          autoFocus
          autoCapitalize="off"
          spellCheck={false}
          maxLength={1000}
          value={typed ?? query}
          onChange={({ target }) => setTyped(target.value)}
        />
        {within ? (
          <span className="chip">
            <span className="clipped">Only in {title ?? within}</span>
            <Button tone="quiet" small icon={X} iconOnly="always" onPress={() => choose({ in: undefined })}>
              Look everywhere
            </Button>
          </span>
        ) : (
          <Filter label="Look in" name="source" value={source} options={SOURCES} all="Everything" />
        )}
      </div>
      {query.trim() === '' ? (
        <Empty icon={Search} title="Find what was said or logged">
          <p>It looks through the conversations, execution logs and tasks that you may see.</p>
        </Empty>
      ) : (
        <Hits query={query} source={source} within={within} />
      )}
    </Screen>
  );
}

function Hits({ query, source, within }: { query: string; source?: SearchKind; within?: string }): ReactNode {
  const [isIndexing, setIndexing] = useState(false);
  const load = useCallback(
    async (cursor?: string) => {
      const page = await client.search(query, { source, in: within, cursor });
      setIndexing(page.indexing);
      return page;
    },
    [query, source, within],
  );
  const empty = (
    <Empty icon={SearchX} title="Nothing matches">
      <p>Every word must be in the same message or line. Try fewer, or just the start of one.</p>
    </Empty>
  );
  return (
    <>
      {isIndexing && <Callout>The index is still catching up, so hits may be missing.</Callout>}
      <PagedList load={load} empty={empty} refreshMs={isIndexing ? undefined : SETTLED_REFRESH_MS}>
        {(hit) => <HitRow key={`${hit.id} ${hit.sequence}`} hit={hit} />}
      </PagedList>
    </>
  );
}

function HitRow({ hit: { source, title, label, at, snippet, link } }: { hit: SearchHit }): ReactNode {
  const { icon: Icon } = SOURCES[source];
  // The tilde tells the router that the path has its base already.
  return (
    <li>
      <Link href={`~${link}`} className="row hit">
        <Icon role="img" aria-label={source} />
        <span className="row-main">
          <span className="byline">
            <strong className="clipped">{title}</strong>
            <span>{label}</span>
            <Ago at={at} />
          </span>
          <span className="snippet" dir="auto">
            {snippet.map(({ text, isMatch }, index) => (isMatch ? <mark key={index}>{text}</mark> : text))}
          </span>
        </span>
      </Link>
    </li>
  );
}
