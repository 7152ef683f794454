import { Archive, ArrowLeft, MessageSquare } from 'lucide-react';
import { use, useCallback, useMemo, useState, type ReactNode } from 'react';
import { VList } from 'virtua';
import { Link, useLocation } from 'wouter';
import { findableText, isArchived, wordsSought } from '../../../libs/client/index.js';
import { useAnswer } from '../api/use-answer.js';
import { Button } from '../ui/button.js';
import { Loaded } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { Ago } from '../ui/time.js';
import {
  Conversations,
  latestFirst,
  loadLatest,
  PAGE,
  useListed,
  workOfConversation,
  type ListedConversation,
} from './conversations.js';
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

/** What the live list lacks for a view. A search also looks in the archive. */
async function loadOlder({ isArchive, search }: View, most: number): Promise<ListedConversation[]> {
  const q = search.trim() || undefined;
  const [open, archived] = await Promise.all([
    !isArchive && (q ?? most > PAGE) ? loadLatest({ q }, most) : [],
    isArchive || q ? loadLatest({ q, archived: true }, most) : [],
  ]);
  return [...open, ...archived];
}

export function ConversationList(): ReactNode {
  const conversations = use(Conversations);
  const [{ isArchive, search }, setView] = useState(lastView);
  const [most, setMost] = useState(PAGE);
  const show = (changes: Partial<View>): void => {
    const view = { isArchive, search, ...changes };
    sessionStorage.setItem(VIEW_KEY, JSON.stringify(view));
    setView(view);
    setMost(PAGE);
  };
  const { value: live } = conversations;
  const isLive = live !== undefined;
  const older = useAnswer(
    useCallback(
      async () => (isLive ? loadOlder({ isArchive, search }, most) : []),
      [isLive, isArchive, search, most],
    ),
  );
  const all = useMemo(() => {
    const isNew = ({ conversation: id }: ListedConversation): boolean =>
      !live?.items.has(id) && !live?.fed.has(id);
    return latestFirst([...(live?.items.values() ?? []), ...(older.value ?? []).filter(isNew)]);
  }, [live, older.value]);
  const words = wordsSought(search);
  // A search's rows from the archive say that they are from there.
  const shown = all.filter((item) => {
    if (words.length === 0) return isArchived(item) === isArchive;
    const text = findableText(item.title, item.scope.workspace);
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
      <input
        className="input"
        type="search"
        aria-label="Find a conversation"
        placeholder="Find…"
        maxLength={200}
        value={search}
        onChange={({ target }) => show({ search: target.value })}
      />
      <Loaded from={{ value: live, error: conversations.error ?? older.error }}>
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
      {shown.length >= most && (
        <Button tone="quiet" small onPress={() => setMost(2 * shown.length)}>
          Show older
        </Button>
      )}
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
  return useListed(id).value ? (
    <Link className="button" href={`/conversations/${id}`}>
      <MessageSquare aria-hidden /> Conversation
    </Link>
  ) : (
    <Button icon={MessageSquare} blocked="This conversation is not shared with you.">
      Conversation
    </Button>
  );
}
