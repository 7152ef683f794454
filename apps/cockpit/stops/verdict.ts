import type { SessionState, Stop } from '../../../libs/client/index.js';
import type { Tone } from '../ui/badge.js';
import { count } from '../ui/quantities.js';

export interface Verdict {
  tone: Tone;
  title: string;
  explanation: string;
}

type Evidence = Pick<SessionState, 'cohortProof'>;

/** What is known of a stop, in plain words. Only a `cohortProof` that the stop names is ever called a proof. */
export function verdictOn(stop: Stop, evidence: Evidence): Verdict | null {
  switch (stop.state) {
    case 'stopped':
      return stopped(stop, evidence);
    case 'uncertain':
      return uncertain(stop, evidence);
    case 'turn-interrupted':
      return {
        tone: 'neutral',
        title: 'Interrupted',
        explanation:
          'The agent confirmed that its turn is over. Anything that it started in the background may still run.',
      };
    case 'control-reconciled':
    case 'superseded':
      return null;
    default:
      return {
        tone: 'busy',
        title: UNDER_WAY[stop.mode],
        explanation: 'Nothing new is sent to the agent meanwhile.',
      };
  }
}

const UNDER_WAY: Record<Stop['mode'], string> = {
  interrupt: 'Interrupting…',
  'force-stop': 'Stopping the agent…',
  revocation: 'The controller’s access ended. Checking the agent…',
};

function stopped({ supervisorEvidence, request }: Stop, { cohortProof }: Evidence): Verdict {
  if (supervisorEvidence === 'controller-attestation') {
    return {
      tone: 'warning',
      title: 'Stopped on a person’s word',
      explanation:
        'The person in control stated that the agent’s processes are gone. Decklog has no proof of that.',
    };
  }
  if (supervisorEvidence === 'boot-changed') {
    return {
      tone: 'neutral',
      title: 'Stopped by a reboot',
      explanation:
        'The host has restarted since the agent ran, so its processes are taken to be gone. Decklog did not see them end, and has no proof.',
    };
  }
  if (cohortProof?.id !== supervisorEvidence)
    return { tone: 'neutral', title: 'Stopped', explanation: 'The agent is not running.' };
  const { length } = cohortProof.members;
  const seen =
    length === 0
      ? 'No process of this run is left.'
      : `Decklog saw every process of this run end: ${count(length, 'process', 'processes')} in all.`;
  const cause =
    request === null
      ? ' The stop was automatic, as after a crash, a restart, archiving or long idleness, unless a notice says who made it.'
      : '';
  return { tone: 'good', title: 'Stopped, with proof', explanation: seen + cause };
}

function uncertain({ mode }: Stop, { cohortProof }: Evidence): Verdict {
  if (mode !== 'force-stop') {
    return {
      tone: 'bad',
      title: 'The agent did not confirm',
      explanation: 'It may still be working. A force-stop ends it.',
    };
  }
  const alive = cohortProof?.members.filter(({ terminatedAt }) => terminatedAt === null).length ?? 0;
  const explanation = !cohortProof
    ? 'Its host has not answered.'
    : alive > 0
      ? `Decklog did not see ${count(alive, 'process', 'processes')} end.`
      : 'Every process that Decklog knew of has ended, but this host cannot show that there were no others.';
  return { tone: 'bad', title: 'The agent may still be running', explanation };
}
