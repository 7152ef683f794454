import type { Command } from 'commander';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import type { CatalogueItem, Isolation, PolicyMode, Seat, Workspace } from '../../../libs/client/index.js';
import { contextInWords, modelInWords, policyInWords } from '../../../libs/client/session/commands.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { ModelChoice } from '../../../libs/contracts/models.js';
import { isImported } from '../../../libs/contracts/read-only.js';
import { connect } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import {
  BUDGET_FLAG,
  choice,
  jsonCommand,
  MODEL_FLAG,
  REF_FLAG,
  THINKING_FLAG,
  wholeNumber,
} from '../terminal/flags.js';
import {
  ago,
  LIMIT_FLAG,
  print,
  printFirst,
  printList,
  remark,
  shortId,
  type ListFlags,
  type OutputFlags,
} from '../terminal/output.js';
import {
  claimForRoute,
  CONVERSATION_ARGUMENT,
  findConversation,
  listConversations,
  TAKE_OVER_FLAG,
  warnIfShared,
  withConversation,
  type ControlFlags,
} from './open-conversation.js';

export interface StartFlags extends OutputFlags {
  seat?: string;
  workspace?: string;
  isolation?: Isolation;
}

export function addConversationCommands(program: Command): void {
  withStartFlags(jsonCommand(program, 'new', 'start a conversation, and print its id'), 'the only one')
    .option(...REF_FLAG)
    .option('--title <text>', 'a name for lists')
    .option(...BUDGET_FLAG)
    .option('--plan', 'start in plan mode: the agent only reads until its plan is accepted')
    .option(...MODEL_FLAG)
    .option(...THINKING_FLAG)
    .action(start);
  jsonCommand(program, 'ls', 'list your conversations: a table by latest activity, and JSON newest first')
    .option('--archived', 'list the archived ones instead')
    .option(...LIMIT_FLAG, wholeNumber(1))
    .action(list);
  program
    .command('attach')
    .description('watch a conversation live, type prompts and answer approvals')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--take-over', 'take control even if someone has it')
    .action(async (name: string, { takeOver = false }: ControlFlags) => {
      const { attach } = await import('./screen/attach.js');
      await withConversation(name, (open) => attach(open, takeOver), { commands: true });
    });
  jsonCommand(program, 'policy', 'show or switch what the agent may do without asking')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[mode]', 'ask, auto-edit, sandboxed or auto, if the seat permits it')
    .option(...TAKE_OVER_FLAG)
    .action(policy);
  jsonCommand(program, 'plan', 'switch plan mode, in which the agent only reads until its plan is accepted')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--off', 'let it go on without a plan')
    .option(...TAKE_OVER_FLAG)
    .action(plan);
  jsonCommand(program, 'model', 'show or switch the model, and show how full its context is')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[model]', 'one that the seat permits, or a part of its name')
    .option(...THINKING_FLAG)
    .option(...TAKE_OVER_FLAG)
    .action(model);
  jsonCommand(program, 'commands', "list the agent's slash commands, templates and skills")
    .argument(...CONVERSATION_ARGUMENT)
    .action(listCommands);
  jsonCommand(program, 'compact', "replace the older part of the agent's context with a summary")
    .argument(...CONVERSATION_ARGUMENT)
    .option(...TAKE_OVER_FLAG)
    .action(compact);
}

export function withStartFlags(command: Command, defaultSeat: string): Command {
  const isolation = 'worktree gives it its own git worktree and branch (default: shared, for a folder)';
  return command
    .option('--seat <name>', `the agent to run (default: ${defaultSeat} that is ready)`)
    .option('--workspace <name>', 'where it works (default: the only one that is ready)')
    .addOption(choice('--isolation <kind>', isolation, ['shared', 'worktree']));
}

async function start(
  flags: StartFlags & ModelChoice & { title?: string; ref?: string; budget?: number; plan?: boolean },
): Promise<void> {
  const { title, model, thinking, isolation, ref, budget, plan: planning } = flags;
  const client = await connect();
  const seat = flags.seat ?? obviousOne('seat', await client.listSeats());
  const workspace = flags.workspace ?? obviousOne('workspace', await client.listWorkspaces());
  await reportStart(
    client,
    await client.createConversation({
      seat,
      workspace,
      title,
      model,
      thinking,
      isolation,
      ref,
      budget,
      planning,
    }),
    flags,
  );
}

export function obviousOne(kind: 'seat' | 'workspace', choices: (Seat | Workspace)[]): string {
  const [first, ...others] = choices.filter(({ ready }) => ready).map(({ id }) => id);
  if (first === undefined) {
    const problems = choices.map(({ id, problem, remedy }) => `${id}: ${problem ?? ''} ${remedy ?? ''}`);
    throw new DecklogError('unavailable', `No ${kind} is ready for you.`, problems.join('\n'));
  }
  if (others.length === 0) return first;
  const flags = [first, ...others].map((id) => `--${kind} ${id}`).join(' or ');
  throw new DecklogError('invalid_input', `More than one ${kind} is ready.`, `Choose with ${flags}.`);
}

export async function reportStart(client: HttpApi, item: CatalogueItem, flags: OutputFlags): Promise<void> {
  const { conversation, availability, scope } = item;
  print(flags, item, () => conversation);
  if (availability !== 'available') {
    remark(['The agent did not start.', ...(await latestNotices(client, conversation))].join('\n'));
    process.exitCode = EXIT.failed;
    return;
  }
  await warnIfShared(client, conversation);
  const next = `Talk to it with: decklog attach ${shortId(conversation)}`;
  if (!flags.json && process.stdout.isTTY) remark(`${scope.seat} is ready in ${scope.workspace}. ${next}`);
}

export async function latestNotices(client: HttpApi, conversation: string): Promise<string[]> {
  const { entries } = await client.getPage(conversation);
  return entries
    .filter(({ role, execution }) => role === 'notice' && execution === entries.at(-1)?.execution)
    .flatMap(({ content }) => content.flatMap((block) => (block.type === 'text' ? block.text : [])));
}

async function list({ archived = false, ...flags }: ListFlags & { archived?: boolean }): Promise<void> {
  const ifNone = archived ? 'Nothing is archived.' : 'You have no conversations. Start one with: decklog new';
  const client = await connect();
  const order = flags.json ? undefined : 'activity';
  await printFirst(flags, (most) => listConversations(client, { archived, order }, most), ifNone, {
    ID: ({ conversation }) => shortId(conversation),
    STATUS: ({ status }) => status?.label,
    SINCE: ({ status }) => status && ago(status.since),
    SEAT: ({ scope }) => scope.seat,
    WORKSPACE: (item) => (isImported(item) ? null : item.scope.workspace),
    TITLE: 'title',
    REASON: ({ status }) => status?.reason,
  });
}

function policy(name: string, mode: PolicyMode | undefined, flags: ControlFlags): Promise<void> {
  return withConversation(name, async ({ client, session, item: { conversation } }) => {
    if (mode) await claimForRoute(session, flags.takeOver);
    const answer = mode ? client.switchPolicy(conversation, mode) : client.getPolicy(conversation);
    print(flags, await answer, policyInWords);
  });
}

function plan(name: string, flags: ControlFlags & { off?: boolean }): Promise<void> {
  return withConversation(name, async ({ client, session }) => {
    await claimForRoute(session, flags.takeOver);
    print(flags, await client.switchPlanning(session.conversation, !flags.off), policyInWords);
  });
}

function compact(name: string, flags: ControlFlags): Promise<void> {
  return withConversation(name, async ({ client, session }) => {
    await claimForRoute(session, flags.takeOver);
    const binding = await client.compact(session.conversation);
    print(flags, binding, () => 'The context was compacted. The history here is whole.');
  });
}

function model(name: string, model: string | undefined, flags: ControlFlags & ModelChoice): Promise<void> {
  const { thinking, takeOver } = flags;
  return withConversation(name, async ({ client, session, item: { conversation } }) => {
    const switches = model ?? thinking;
    if (switches) await claimForRoute(session, takeOver);
    const answer = switches
      ? client.switchModel(conversation, { model, thinking })
      : client.getModel(conversation);
    print(flags, await answer, (now) =>
      [
        `The model is ${modelInWords(now)}.`,
        `The seat permits ${now.models.join(', ')}.`,
        contextInWords(now),
      ]
        .filter(Boolean)
        .join('\n'),
    );
  });
}

async function listCommands(name: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const commands = await client.listCommands((await findConversation(client, name)).conversation);
  printList(flags, commands, 'The agent has no commands.', {
    COMMAND: ({ name, argumentHint }) => `/${name} ${argumentHint}`.trim(),
    DESCRIPTION: 'description',
  });
}
