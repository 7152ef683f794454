import { Archive, ArrowLeft, MessageSquare } from 'lucide-react';
import { use, useMemo, useState, type ReactNode } from 'react';
import { VList } from 'virtua';
import { Link, useLocation } from 'wouter';
import { isArchived } from '../../../libs/client/index.js';
import { Button } from '../ui/button.js';
import { Loaded } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { Ago } from '../ui/time.js';
import { Conversations, latestFirst, workOfConversation, type ListedConversation } from './conversations.js';
import './conversation-list.css';

/** The list is beside every address, so the tab keeps its view. */
const VIEW_KEY = 'decklog.conversation-list';

interface View {
  isArchive: boolean;
  search: string;
}

function lastView(): View {
  return (
    (JSON.parse(sessionStorage.getItem(VIEW_KEY) ?? 'null') as View | null) ?? {
      isArchive: false,
      search: '',
    }
  );
}

/** Without case or accents. */
function plain(text: string): string {
  return text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
}

export function ConversationList(): ReactNode {
  const conversations = use(Conversations);
  const [{ isArchive, search }, setView] = useState(lastView);
  const show = (changes: Partial<View>): void => {
    const view = { isArchive, search, ...changes };
    sessionStorage.setItem(VIEW_KEY, JSON.stringify(view));
    setView(view);
  };
  const all = useMemo(() => latestFirst(conversations.value?.items.values() ?? []), [conversations]);
  const words = plain(search).split(/\s+/).filter(Boolean);
  // A search also looks in the archive, and its rows say that they are from there.
  const shown = all.filter((item) => {
    if (words.length === 0) return isArchived(item) === isArchive;
    const text = plain(`${item.title} ${item.scope.workspace}`);
    return (isArchived(item) || !isArchive) && words.every((word) => text.includes(word));
  });
  return (
    <div className="conversation-list">
      <div className="conversation-list-head">
        <h2>{isArchive ? 'Archive' : 'Conversations'}</h2>
        <Button
          tone="quiet"
          small
          icon={isArchive ? ArrowLeft : Archive}
          iconOnly="always"
          onPress={() => show({ isArchive: !isArchive })}
        >
          {isArchive ? 'Leave the archive' : 'Show the archive'}
        </Button>
      </div>
      {(all.length > 0 || search) && (
        <input
          className="input"
          type="search"
          aria-label="Find a conversation"
          placeholder="Find…"
          value={search}
          onChange={({ target }) => show({ search: target.value })}
        />
      )}
      <Loaded from={conversations}>
        {() =>
          shown.length === 0 ? (
            <p className="conversation-list-empty">
              {search ? (
                <>
                  No title matches.{' '}
                  <Link href={`/search?q=${encodeURIComponent(search)}`}>Search what was said</Link>
                </>
              ) : (
                'Nothing here yet.'
              )}
            </p>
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

function ConversationLink({ item }: { item: ListedConversation }): ReactNode {
  const { href, title, about } = workOfConversation(item);
  const { status } = item;
  const [path] = useLocation();
  return (
    <Link
      href={href}
      className="conversation-link"
      title={status?.reason ?? undefined}
      aria-current={path === href ? 'page' : undefined}
    >
      <span className="clipped">{title}</span>
      <span className="byline">
        {status && <StatusBadge status={status} />}
        <span className="clipped">{about}</span>
        {item.lastActivityAt && <Ago at={item.lastActivityAt} />}
      </span>
    </Link>
  );
}

/** Seeing a task or an execution does not give access to its conversation. */
export function ConversationButton({ id }: { id: string }): ReactNode {
  return use(Conversations).value?.items.has(id) ? (
    <Link className="button" href={`/conversations/${id}`}>
      <MessageSquare aria-hidden /> Conversation
    </Link>
  ) : (
    <Button icon={MessageSquare} blocked="This conversation is not shared with you.">
      Conversation
    </Button>
  );
}
