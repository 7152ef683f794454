import type { Command } from 'commander';
import type { CatalogueItem, DecklogClient, Session, SessionState } from '../../../libs/client/index.js';
import { hasWork } from '../../../libs/client/session/state.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect } from '../connection.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonCommand } from '../terminal/flags.js';
import { counted, print, remark, shortId } from '../terminal/output.js';
import { requireConsent } from '../terminal/questions.js';
import {
  CONVERSATION_ARGUMENT,
  findConversation,
  requireRightToControl,
  TAKE_OVER_FLAG,
  takeControl,
  withConversation,
  type ControlFlags,
  type OpenConversation,
} from './open-conversation.js';
import { latestStop, markInWords } from './wording.js';

type StopFlags = ControlFlags & { force?: boolean; attest?: string; yes?: boolean };

interface StopOrder extends StopFlags {
  isForced: boolean;
  /** Asks once at most. */
  confirm: () => Promise<void>;
}

const NO_EVIDENCE = { stop: null, turnProof: null, cohortProof: null, effectReport: null, status: null };

export function addStopCommands(program: Command): void {
  jsonCommand(program, 'stop', 'interrupt the running turn, or end the agent with proof')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--force', 'end the agent and every process that it started')
    .option('--attest <statement>', 'as --force, but if there is no proof, log your word that they are gone')
    .option('-y, --yes', 'do not ask before a force-stop')
    .option(...TAKE_OVER_FLAG)
    .action((name: string, flags: StopFlags) => {
      const isForced = flags.force === true || flags.attest !== undefined;
      let asked = flags.yes ? Promise.resolve() : undefined;
      const order = { ...flags, isForced, confirm: () => (asked ??= confirm()) };
      return withConversation(name, (open) => stop(open, order), {
        inOutage: (...found) => stopInOutage(...found, order),
      });
    });
  jsonCommand(program, 'archive', 'force-stop the agent, and move the conversation to the archive')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--restore', 'bring it back from the archive instead')
    .option('-y, --yes', 'do not ask before a force-stop')
    .action(archive);
}

async function archive(
  name: string,
  { restore, yes, json }: StopFlags & { restore?: boolean },
): Promise<void> {
  const client = await connect();
  const { conversation, availability } = await findConversation(client, name);
  if (!restore && !yes && availability === 'available') await confirm();
  print({ json }, await client.updateConversation(conversation, { archived: !restore }), () =>
    restore ? 'Restored.' : `Archived. To bring it back: decklog archive ${shortId(conversation)} --restore`,
  );
}

async function stop(open: OpenConversation, flags: StopOrder): Promise<void> {
  const { session } = open;
  const { binding, stop: earlier } = session.state;
  if (flags.isForced) await forceStop(open, flags);
  else if (binding?.state === 'active' && hasWork(session.state)) {
    await takeControl(session, flags.takeOver);
    await session.interrupt();
  } else if (binding?.state === 'active' || binding?.state === 'reserved') {
    print(
      flags,
      { ...NO_EVIDENCE, status: session.state.conversationStatus },
      () => 'No turn is running. To end the agent itself, add --force.',
    );
    return;
  }
  await session.until(
    (state) => state.binding?.state !== 'stopping' && (state.stop === earlier || isMarked(state)),
  );
  report(session, flags);
}

async function forceStop({ client, session }: OpenConversation, flags: StopOrder): Promise<void> {
  if (session.state.binding?.state === 'stopped') return;
  requireRightToControl(session.state, flags.takeOver);
  await flags.confirm();
  await takeControl(session, flags.takeOver);
  const { state } = await session.forceStop();
  if (state !== 'uncertain' || flags.attest === undefined) return;
  await client.attestStopped(session.conversation, flags.attest);
  await session.until(({ stop }) => stop?.state === 'stopped');
}

async function stopInOutage(
  client: DecklogClient,
  { conversation }: CatalogueItem,
  outage: DecklogError,
  order: StopOrder,
): Promise<void> {
  if (!order.isForced)
    throw new DecklogError(outage.code, outage.message, 'Add --force, which works even so.');
  remark(outage.message);
  await order.confirm();
  await client.emergencyStop(conversation, { takeOver: order.takeOver });
  print(order, NO_EVIDENCE, () => "The agent's host was told to end it and every process that it started.");
  remark('The proof is logged when the log can be written. Run this command again then, to see it.');
  process.exitCode = EXIT.uncertain;
}

function confirm(): Promise<void> {
  const question = 'End the agent and every process that it started, even in mid-step?';
  return requireConsent(question, 'A force-stop', 'stopped');
}

/** A stop's mark comes just after its record. A revocation has none, nor has a server that cannot tell the status. */
function isMarked(state: SessionState): boolean {
  const { stop, conversationStatus } = state;
  if (!stop || !conversationStatus || stop.mode === 'revocation') return true;
  const { outcome = 'under-way' } = latestStop(state) ?? {};
  return outcome !== 'under-way' && (outcome === 'uncertain') === (stop.state === 'uncertain');
}

function stopInWords(state: SessionState): string {
  const mark = latestStop(state);
  const returned = state.stop?.queueDrafts.length ?? 0;
  return [
    ...(mark
      ? markInWords(mark, state.transcript.messages)
      : [state.conversationStatus?.reason ?? `The agent is ${state.binding?.state}.`]),
    ...(returned > 0 ? [`${counted(returned, 'waiting prompt')} went back to drafts.`] : []),
  ].join('\n');
}

function report({ state, conversation }: Session, { json }: StopFlags): void {
  const { stop, turnProof, cohortProof, effectReport, conversationStatus: status } = state;
  print({ json }, { stop, turnProof, cohortProof, effectReport, status }, () => stopInWords(state));
  if (stop?.state !== 'uncertain') return;
  const command = `decklog stop ${shortId(conversation)}`;
  remark(
    stop.mode === 'force-stop'
      ? `Try again. Or, once you have seen for yourself that they are gone: ${command} --attest "WHAT YOU CHECKED"`
      : `End the agent with: ${command} --force`,
  );
  process.exitCode = EXIT.uncertain;
}
