import type {
  CohortProof,
  ConversationPolicy,
  Message,
  MessageBlock,
  Receipt,
  SessionState,
  Stop,
} from '../../../libs/client/index.js';
import { counted } from '../terminal/output.js';

type ToolCall = Extract<MessageBlock, { type: 'tool-call' }>;

const ARGUMENTS_THAT_SAY_MOST = ['command', 'file_path', 'path', 'pattern', 'url', 'query', 'description'];

export function textIn(message: Message | undefined): string {
  return (message?.blocks ?? []).flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n\n');
}

/** A tool call in one line, to recognise it by. An approval shows the whole of it. */
export function callInBrief(messages: readonly Message[], id: string): string {
  const callIn = ({ blocks }: Message): ToolCall | undefined =>
    blocks.find((block): block is ToolCall => block.type === 'tool-call' && block.call === id);
  // A running tool's own message has the call's name, but only the assistant's has its arguments.
  const message =
    messages.findLast((one) => one.role === 'assistant' && callIn(one)) ?? messages.findLast(callIn);
  const { name = 'tool call', argumentsText = id } = (message && callIn(message)) ?? {};
  const input = parsedObject(argumentsText);
  const subject = ARGUMENTS_THAT_SAY_MOST.map((key) => input?.[key]).find(
    (value) => typeof value === 'string',
  );
  return `${name} ${subject ?? argumentsText}`.replace(/\s+/g, ' ').trim();
}

export function parsedObject(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return value instanceof Object ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

export function turnEnding(state: Receipt['state'], reasonCode: string | null): string {
  const reason = reasonCode === null ? '' : ` (${reasonCode})`;
  if (state === 'failed') return `The turn did not finish${reason}.`;
  if (state === 'delivery-unknown')
    return `The prompt may or may not have reached the agent${reason}. It is not sent again by itself.`;
  if (state === 'recovered-as-draft') return `The prompt did not run${reason}. It is kept as a draft.`;
  return `The prompt did not run${reason}.`;
}

export function policyInWords({ mode, modes }: ConversationPolicy): string {
  return `The policy is ${mode}. The seat permits ${modes.join(', ')}.`;
}

/** How the latest stop ended and on what evidence, a sentence a line. */
export function stopInWords(state: SessionState): string[] {
  const { stop, cohortProof } = state;
  if (!stop) return [];
  const returned = stop.queueDrafts.length;
  return [
    outcomeOf(stop, cohortProof),
    ...uncertainEffects(state),
    ...(returned > 0 ? [`${counted(returned, 'waiting prompt')} went back to drafts.`] : []),
  ];
}

export function uncertainEffects({ effectReport, transcript }: SessionState): string[] {
  const uncertain = effectReport?.invocations.filter(({ disposition }) => disposition === 'uncertain') ?? [];
  if (uncertain.length === 0) return [];
  return [
    `${counted(uncertain.length, 'tool call')} may have had some, all or no effect. Check before you go on:`,
    ...uncertain.map(({ id }) => `  ${callInBrief(transcript.messages, id)}`),
  ];
}

function outcomeOf(stop: Stop, proof: CohortProof | null): string {
  switch (stop.state) {
    case 'turn-interrupted':
      return 'Interrupted. The agent is ready for another prompt.';
    case 'stopped':
      return `Stopped. ${groundsOf(stop, proof)}`;
    case 'uncertain':
      return `The stop is uncertain. ${doubtAbout(stop, proof)}`;
    case 'superseded':
      return 'A later stop took the place of this one.';
    case 'control-reconciled':
      return "The controller's grant has ended, and nobody has control.";
    default:
      return 'The agent is being stopped.';
  }
}

function groundsOf({ supervisorEvidence }: Stop, proof: CohortProof | null): string {
  if (supervisorEvidence === 'controller-attestation')
    return 'The person in control attests that its processes are gone. This is not a proof.';
  if (supervisorEvidence === 'boot-changed') return 'Its machine has restarted, which no process outlives.';
  const count = proof?.members.length ?? 0;
  if (count === 0) return 'Proof: no process of the agent was left.';
  return `Proof: every process of the agent was seen gone (${counted(count, 'process', 'processes')}).`;
}

function doubtAbout({ mode }: Stop, proof: CohortProof | null): string {
  if (mode !== 'force-stop') return 'The agent did not confirm that its turn is over.';
  if (!proof) return 'Its host has not answered.';
  const alive = proof.members.filter(({ terminatedAt }) => terminatedAt === null).map(({ pid }) => pid);
  if (alive.length > 0) return `These processes were not seen gone: ${alive.join(', ')}.`;
  return 'Every known process is gone, but its host cannot prove that there are no others.';
}
