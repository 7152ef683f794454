import { Type, type Static, type TObject, type TProperties, type TSchema } from '@sinclair/typebox';
import { filter, firstValueFrom, of, timeout } from 'rxjs';
import {
  readTranscript,
  withTaskFallback,
  writeTranscript,
  type DecklogClient,
} from '../../libs/client/index.js';
import {
  closed,
  described,
  integer,
  MAX_PAGE_ITEMS,
  Text,
  TurnResult,
  UNATTENDED_BUDGET_USD,
} from '../../libs/contracts/index.js';
import { ROUTES } from '../../libs/contracts/routes/index.js';
import { MAX_WAIT_SECONDS } from '../../libs/contracts/routes/turns.js';
import { hasEnded } from '../../libs/contracts/tasks/task-words.js';
import { Submission } from '../../libs/contracts/tasks/index.js';
import { readExecution } from './long-answers.js';

interface Tool {
  description: string;
  input: TSchema;
  readOnly: boolean;
  run(client: DecklogClient, input: unknown): Promise<unknown>;
}

function tool<Input extends TProperties>(
  effect: 'reads' | 'acts',
  description: string,
  input: Input,
  run: (client: DecklogClient, input: Static<TObject<Input>>) => Promise<unknown>,
): Tool {
  return { description, input: closed(input), readOnly: effect === 'reads', run };
}

/** MCP clients commonly give up after 60 s. */
const DEFAULT_WAIT_SECONDS = 45;
const DEFAULT_ITEMS = 20;

const id = Type.String({
  minLength: 1,
  description: "A conversation's or a task's id, or a unique start of it.",
});
const wait = Type.Optional(
  described(
    integer(0, MAX_WAIT_SECONDS),
    `For how many seconds to wait for the end. ${DEFAULT_WAIT_SECONDS} by default.`,
  ),
);
const limit = Type.Optional(described(integer(1, MAX_PAGE_ITEMS), `${DEFAULT_ITEMS} by default.`));
const cursor = Type.Optional(Type.String({ description: "An earlier answer's nextCursor." }));

/** None of them answers an approval, a question or a plan, or changes what an agent may do. */
export const TOOLS = new Map(
  Object.entries({
    list_places: tool(
      'reads',
      'List the seats (agents) and workspaces that you may use.',
      {},
      async (client) => ({
        seats: (await client.listSeats()).map(({ id, harness, model, ready, problem }) => ({
          id,
          harness,
          model,
          ready,
          problem,
        })),
        workspaces: await client.listWorkspaces(),
      }),
    ),
    start_conversation: tool(
      'acts',
      'Start an agent, in a worktree of its own if the workspace can have one. A budget is in dollars. Then call send_prompt.',
      ROUTES['POST conversations'].body.properties,
      async (client, wanted) => {
        const [seats, workspaces] = await Promise.all([client.listSeats(), client.listWorkspaces()]);
        const { conversation } = await client.createConversation({
          isolation: workspaces.some(({ id, git }) => id === wanted.workspace && git === 'committed')
            ? 'worktree'
            : undefined,
          budget: seats.find(({ id }) => id === wanted.seat)?.budget ?? UNATTENDED_BUDGET_USD,
          ...wanted,
        });
        return { conversation, status: await client.getStatus(conversation) };
      },
    ),
    send_prompt: tool(
      'acts',
      'Send a prompt, and wait for the answer. If the state is still queued or working, call wait_for_turn.',
      { id, text: Text, wait },
      async (client, { id, text, wait = DEFAULT_WAIT_SECONDS }) =>
        inBrief(
          await client.sendPrompt(
            await client.resolveId(id, 'conversation'),
            { text, resume: true },
            { wait },
          ),
        ),
    ),
    wait_for_turn: tool(
      'reads',
      "Wait until a conversation's latest turn is over or needs a person, and get its answer.",
      { id, wait },
      async (client, { id, wait = DEFAULT_WAIT_SECONDS }) =>
        inBrief(await client.getTurn(await client.resolveId(id, 'conversation'), { wait })),
    ),
    interrupt: tool('acts', "Interrupt a conversation's running turn.", { id }, async (client, { id }) => {
      const params = { id: await client.resolveId(id, 'conversation') };
      return (await client.request('POST conversations/:id/interrupt', { params })).status;
    }),
    list_conversations: tool(
      'reads',
      'List your conversations, newest first.',
      { limit, cursor },
      async (client, query) => {
        const { items, statuses, nextCursor } = await client.listConversations({
          limit: DEFAULT_ITEMS,
          ...query,
        });
        return {
          items: items.map(({ conversation, title, scope: { seat, workspace } }) => ({
            conversation,
            title,
            seat,
            workspace,
            status: statuses[conversation],
          })),
          nextCursor,
        };
      },
    ),
    read_conversation: tool(
      'reads',
      "Read a conversation's latest messages, as Markdown.",
      { id, limit },
      async (client, { id, limit = DEFAULT_ITEMS }) =>
        writeTranscript(
          await readTranscript(client, await client.resolveId(id, 'conversation'), limit),
          'markdown',
        ) || 'Nothing has been said.',
    ),
    read_diff: tool(
      'reads',
      'Read what a conversation or task changed, in all or in one turn, as a unified diff.',
      { id, turn: Type.Optional(integer(1)) },
      async (client, { id: name, turn }) => {
        const diff = client.checkouts.diff(await client.resolveId(name, 'conversation'), turn);
        return (
          (await withTaskFallback(client, { name, turn }, diff, client.getTaskDiff)) || 'Nothing changed.'
        );
      },
    ),
    submit_task: tool(
      'acts',
      'Hand work to an unattended agent. The checks are shell commands that must pass afterwards, a budget is in dollars, and "after" takes whole ids of tasks. Then call follow_task.',
      Submission.properties,
      (client, submission) => client.submitTask(submission),
    ),
    follow_task: tool(
      'reads',
      'Wait until a task has ended or needs a person, and get its status, checks and result.',
      { id, wait },
      async (client, { id, wait = DEFAULT_WAIT_SECONDS }) => {
        const task = await client.resolveId(id, 'task');
        const due = client.subscribe('tasks', task).pipe(
          filter(({ value }) => value !== null && (hasEnded(value) || value.status.state === 'needs-you')),
          timeout({ first: wait * 1000, with: () => of(null) }),
        );
        await firstValueFrom(due);
        return client.getTask(task);
      },
    ),
    list_tasks: tool('reads', 'List tasks, newest first.', { limit, cursor }, async (client, query) => {
      const { items, nextCursor } = await client.listTasks({ limit: DEFAULT_ITEMS, ...query });
      return {
        items: items.map(({ id, title, submitter, state, status }) => ({
          id,
          title,
          submitter,
          state,
          status,
        })),
        nextCursor,
      };
    }),
    cancel_task: tool(
      'acts',
      'Cancel a task.',
      { id },
      async (client, { id }) => (await client.cancelTask(await client.resolveId(id, 'task'))).status,
    ),
    list_executions: tool(
      'reads',
      "List executions, newest first: agents' runs, tasks' attempts and reported commands.",
      { limit, cursor },
      (client, query) => client.listExecutions({ limit: DEFAULT_ITEMS, ...query }),
    ),
    read_execution: tool(
      'reads',
      "Read an execution's state and its log.",
      { id: Type.String({ minLength: 1 }) },
      (client, { id }) => readExecution(client, id),
    ),
    search: tool(
      'reads',
      'Find text in conversations, executions and tasks, newest first.',
      { text: Type.String({ minLength: 1 }), limit, cursor },
      (client, { text, ...query }) => client.search(text, { limit: DEFAULT_ITEMS, ...query }),
    ),
  }),
);

function inBrief({ approval, question, ...turn }: TurnResult): object {
  return {
    ...turn,
    waitsForAPersonToApprove: approval?.intentDisplay.text,
    waitsForAPersonToAnswer: question?.plan ?? question?.parts,
  };
}
