import './conversation-list.css';
import { Archive, ArrowLeft } from 'lucide-react';
import { use, useMemo, useState, type ReactNode } from 'react';
import { VList } from 'virtua';
import { Link, useLocation } from 'wouter';
import { isArchived, isImported, type CatalogueItem } from '../../../libs/client/index.js';
import { HARNESS_NAMES } from '../api/inventory.js';
import { Button } from '../ui/button.js';
import { Loaded } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { Conversations, latestFirst, statusOf, titleOf } from './conversations.js';

/** A list that fits the screen needs no search box. */
const SEARCHABLE_FROM = 8;

export function ConversationList(): ReactNode {
  const conversations = use(Conversations);
  const [isArchive, setArchive] = useState(false);
  const [search, setSearch] = useState('');
  const all = useMemo(() => latestFirst(conversations.value?.items.values() ?? []), [conversations]);
  const shown = all.filter(
    (item) =>
      isArchived(item) === isArchive &&
      `${item.title} ${item.scope.workspace}`.toLowerCase().includes(search.toLowerCase()),
  );
  return (
    <div className="conversation-list">
      <div className="conversation-list-head">
        <h2>{isArchive ? 'Archive' : 'Conversations'}</h2>
        <Button
          tone="quiet"
          small
          icon={isArchive ? ArrowLeft : Archive}
          iconOnly="always"
          onPress={() => setArchive(!isArchive)}
        >
          {isArchive ? 'Leave the archive' : 'Show the archive'}
        </Button>
      </div>
      {(all.length >= SEARCHABLE_FROM || search) && (
        <input
          className="input"
          type="search"
          aria-label="Find a conversation"
          placeholder="Find…"
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
      )}
      <Loaded from={conversations}>
        {() =>
          shown.length === 0 ? (
            <p className="conversation-list-empty">{search ? 'Nothing matches.' : 'Nothing here yet.'}</p>
          ) : (
            <VList className="conversation-list-rows" data={shown}>
              {(item) => <ConversationLink key={item.conversation} item={item} />}
            </VList>
          )
        }
      </Loaded>
    </div>
  );
}

export function ConversationLink({ item }: { item: CatalogueItem }): ReactNode {
  const href = `/conversations/${item.conversation}`;
  const [path] = useLocation();
  const { tone, label } = statusOf(item);
  return (
    <Link href={href} className="conversation-link" aria-current={path === href ? 'page' : undefined}>
      <span className="dot" data-tone={tone} />
      <span className="clipped">{titleOf(item)}</span>
      <span className="byline">
        <span data-tone={tone === 'warning' ? tone : undefined}>{label}</span>
        <span className="clipped">
          {isImported(item) ? HARNESS_NAMES[item.harness] : item.scope.workspace}
        </span>
        {item.lastActivityAt && <Ago at={item.lastActivityAt} />}
      </span>
    </Link>
  );
}
