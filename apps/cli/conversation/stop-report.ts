import type { CohortProof, SessionState, Stop } from '../../../libs/client/index.js';
import { callInBrief, counted } from './wording.js';

type Evidence = Pick<SessionState, 'stop' | 'turnProof' | 'cohortProof' | 'effectReport'>;

export function evidenceIn({ stop, turnProof, cohortProof, effectReport }: SessionState): Evidence {
  return { stop, turnProof, cohortProof, effectReport };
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
