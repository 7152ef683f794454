import { use, useCallback, type ReactNode } from 'react';
import { allItems, isArchived, type ExecutionView, type Task } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useAnswer } from '../api/use-answer.js';
import { PAGE, workOfConversation, type ListedConversation } from '../conversation-list/conversations.js';
import { workOfExecution } from '../executions/execution-work.js';
import { Inbox, workOfItem } from '../inbox/inbox.js';
import { workOfTask } from '../tasks/task-work.js';
import { choose, useAddress } from '../ui/address.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { Loaded } from '../ui/states.js';
import { isUnderWay, WorkLink, type Work } from '../ui/status.js';

const REFRESH_MS = 5000;
const FIRST_ROWS = 5;
const MOST_ROWS = 50;
const GROUPS = { 'needs-you': 'Needs you', running: 'Running', finished: 'Finished or idle' };
type Group = keyof typeof GROUPS;

interface OwnWork {
  tasks: Task[];
  executions: ExecutionView[];
}

/** What is under way, and the latest of the rest. An agent's run and an attempt stand for something that is listed itself. */
async function loadWork(me: string, isMember: boolean): Promise<OwnWork> {
  // All that are under way, since one's own may be the oldest of many. Of the rest, one page.
  const most = (state?: string): number => (state ? Infinity : 1);
  const tasksIn = (state?: 'running' | 'queued'): Promise<Task[]> =>
    allItems((cursor) => client.listTasks({ state, cursor, limit: PAGE }), most(state));
  const executionsIn = (state?: 'running'): Promise<ExecutionView[]> =>
    allItems(async (cursor) => {
      const { executions: items, nextCursor } = await client.listExecutions({ state, cursor, limit: PAGE });
      return { items, nextCursor };
    }, most(state));
  const [tasks, executions] = await Promise.all([
    Promise.all(isMember ? [tasksIn('running'), tasksIn('queued'), tasksIn()] : []),
    Promise.all([executionsIn('running'), executionsIn()]),
  ]);
  return {
    tasks: tasks.flat().filter(({ submitter }) => submitter === me),
    executions: executions
      .flat()
      .filter(({ started_by, task, conversation }) => started_by === me && !task && !conversation),
  };
}

interface OverviewProps {
  conversations: ListedConversation[];
  /** For someone who has nothing yet. */
  empty: ReactNode;
  /** What follows it. That waits for it, so that no button moves from under a finger. */
  children: ReactNode;
}

/** The conversations that a person can see, and their own tasks and executions. */
export function Overview({ conversations, empty, children }: OverviewProps): ReactNode {
  const { id: me, isMember } = useMe();
  const inbox = use(Inbox).value ?? [];
  const own = useAnswer(
    useCallback(() => loadWork(me, isMember), [me, isMember]),
    // Only the newest count, or a long inbox would throw each answer away until its last item had come.
    inbox
      .slice(0, MOST_ROWS)
      .map(({ id, revision }) => `${id}@${revision}`)
      .join(),
    REFRESH_MS,
  );
  const expanded = useAddress().get('all');
  if (!own.value && !own.error) return <Loaded from={own}>{() => null}</Loaded>;

  const { tasks = [], executions = [] } = own.value ?? {};
  const waiting = inbox.map(workOfItem);
  const listed = conversations.flatMap((item) =>
    item.status && !isArchived(item) ? [{ ...workOfConversation(item), status: item.status }] : [],
  );
  // By address, since each can be known in several ways. The last is the freshest.
  const all = new Map(
    [...waiting, ...tasks.map(workOfTask), ...executions.map(workOfExecution), ...listed].map((work) => [
      work.href,
      work,
    ]),
  );
  for (const { conversation } of tasks.flatMap(({ attempts }) => attempts))
    all.delete(`/conversations/${conversation}`);
  const unseen = new Set(waiting.map(({ href }) => href));
  const groupOf = ({ href, status }: Work): Group => {
    if (['needs-you', 'uncertain'].includes(status.state) || (status.state === 'failed' && unseen.has(href)))
      return 'needs-you';
    return isUnderWay(status) ? 'running' : 'finished';
  };
  const latestFirst = [...all.values()].sort(
    (one, other) => Date.parse(other.status.since) - Date.parse(one.status.since),
  );
  return (
    <>
      {own.error && <Loaded from={{ ...own, value: null }}>{() => null}</Loaded>}
      {conversations.some(({ status }) => !status) && (
        <Callout tone="warning">
          The server cannot tell the status of some conversations now, so they are left out here.
        </Callout>
      )}
      {all.size === 0
        ? empty
        : Object.entries(GROUPS).map(([group, title]) => {
            const rows = latestFirst.filter((work) => groupOf(work) === group);
            const shown = rows.slice(0, expanded === group ? MOST_ROWS : FIRST_ROWS);
            return (
              <section key={group} aria-label={title}>
                <div className="section-head">
                  <h2>
                    {title}{' '}
                    {(group !== 'finished' || rows.length === 0) && (
                      <span className="tally figure">{rows.length}</span>
                    )}
                  </h2>
                  {expanded !== group && rows.length > FIRST_ROWS && (
                    <Button tone="quiet" small onPress={() => choose({ all: group })}>
                      Show more
                    </Button>
                  )}
                </div>
                {rows.length > 0 && (
                  <ul className="card rows">
                    {shown.map((work) => (
                      <li key={work.href}>
                        <WorkLink {...work} />
                      </li>
                    ))}
                  </ul>
                )}
              </section>
            );
          })}
      {children}
    </>
  );
}
