import { Option, type Command } from 'commander';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import type { LandingStatus } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { LANDING_STEPS, shortCommit, verdictOf } from '../../../libs/contracts/landing-states.js';
import { isOutage, outlastOutage } from '../../../libs/contracts/outages.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonCommand } from '../terminal/flags.js';
import { jsonLine, neutralise, print, remark, shortId, type OutputFlags } from '../terminal/output.js';
import { requireConsent } from '../terminal/questions.js';
import { connectTo, CONVERSATION_ARGUMENT, TAKE_OVER_FLAG, type ControlFlags } from './open-conversation.js';
import { resume, send } from './prompts.js';

type LandFlags = ControlFlags & {
  squash?: boolean;
  message?: string;
  pr?: boolean;
  handOver?: boolean;
  cancel?: boolean;
};

export function addLandCommands(program: Command): void {
  const handOver = new Option('--hand-over', "send the agent the last landing's conflict or failed check");
  jsonCommand(
    program,
    'land',
    "commit the agent's work, bring in its base, check the result, and move the base",
  )
    .argument(...CONVERSATION_ARGUMENT)
    .option('--squash', "as one commit, without the agent's own")
    .option('-m, --message <text>', 'of the commit (default: the title, or the first prompt)')
    .option('--pr', 'push it, and open or update a pull request, in place of moving the base')
    .addOption(handOver.conflicts(['squash', 'message', 'pr']))
    .addOption(
      new Option('--cancel', 'end the landing that is under way').conflicts([
        'squash',
        'message',
        'pr',
        'handOver',
      ]),
    )
    .option(...TAKE_OVER_FLAG)
    .action(land);
  jsonCommand(program, 'discard', 'stop the agent, and throw its worktree and branch away')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--yes', 'do not ask')
    .action(discard);
}

async function land(name: string, flags: LandFlags): Promise<void> {
  const { squash, message, pr: pullRequest, json } = flags;
  const [client, id] = await connectTo(name);
  if (flags.handOver) return handOver(client, id, flags);
  await (flags.cancel
    ? client.landings.cancel(id)
    : client.landings.begin(id, { squash, message, pullRequest }));
  const status = await follow(client, id);
  const { state, base, commit, checks = [], failure } = status.landing ?? {};
  if (json) console.log(jsonLine(status));
  for (const { command, exit, output } of checks)
    remark(exit === 0 ? `Passed: ${command}` : output.trimEnd());
  if (failure) {
    remark(`${verdictOf(failure.code)}. ${failure.detail}`);
    if (failure.prompt) remark(`To have the agent mend it: decklog land ${shortId(id)} --hand-over`);
  } else if (!json) {
    if (state === 'landed') console.log(neutralise(`Landed on ${base} as ${shortCommit(commit ?? '')}.`));
    if (status.pullRequest)
      console.log(neutralise(`Pull request ${status.pullRequest.url} (${status.pullRequest.state})`));
  }
  if (status.kept) remark(status.kept);
  if (flags.cancel ? !failure || failure.code === 'land-unconfirmed' : failure)
    process.exitCode = EXIT.failed;
}

async function handOver(client: HttpApi, id: string, flags: ControlFlags): Promise<void> {
  const prompt = (await client.landings.get(id)).landing?.failure?.prompt;
  if (!prompt) throw new DecklogError('refused', 'Its last landing met no conflict and no failed check.');
  const isRunning = (await client.getConversation(id)).availability === 'available';
  await (isRunning ? send : resume)(id, [prompt], flags);
}

async function discard(name: string, flags: OutputFlags & { yes?: boolean }): Promise<void> {
  const [client, id] = await connectTo(name);
  const question = `Stop the agent, and delete the files and commits of ${shortId(id)} for good?`;
  if (!flags.yes) await requireConsent(question, 'A discard', 'discarded');
  await client.landings.discard(id);
  const status = await follow(client, id);
  if (status.kept) throw new DecklogError('refused', status.kept);
  print(flags, status, () => 'The work is discarded. Its diffs stay.');
}

/** The server goes on without this command, and after a restart. */
function follow(client: HttpApi, id: string): Promise<LandingStatus> {
  let last = '';
  const tell = (step: string): void => {
    if (step !== last) remark(`${(last = step)}…`);
  };
  const settled = (): Promise<LandingStatus> =>
    client.landings.settled(id, ({ landing }) =>
      tell((landing && LANDING_STEPS[landing.state]) ?? 'Stopping the agent, and removing its worktree'),
    );
  return outlastOutage(settled, new AbortController().signal, (error) => {
    if (isOutage(error)) tell('Waiting for the server');
    return isOutage(error);
  });
}
