import type { ReactNode } from 'react';
import type { CohortProof, Message } from '../../../libs/client/index.js';
import { useSession } from '../session/use-session.js';
import { readToolCall, subjectOf } from '../tools/tool-call.js';
import { Callout } from '../ui/callout.js';
import { Fold } from '../ui/fold.js';
import { count } from '../ui/quantities.js';
import { Revealed } from '../ui/revealed.js';

/** What became of the last turn's tool calls. Those that may be half done are named. */
export function Effects(): ReactNode {
  const { effectReport, transcript } = useSession().state;
  const calls = (disposition: string): string[] =>
    effectReport?.invocations.filter((call) => call.disposition === disposition).map(({ id }) => id) ?? [];
  const [uncertain, completed, unstarted] = [calls('uncertain'), calls('completed'), calls('not-started')];
  const certain = [
    completed.length > 0 && `${count(completed.length, 'tool call')} finished`,
    unstarted.length > 0 && `${count(unstarted.length, 'tool call')} never started`,
  ].filter(Boolean);
  return (
    <>
      {uncertain.length > 0 && (
        <Callout tone="warning" title="Cut off, and perhaps partly done. Check before you go on:">
          <ul>
            {uncertain.map((id) => (
              <li key={id}>
                <code>
                  <Revealed text={describe(id, transcript.messages)} />
                </code>
              </li>
            ))}
          </ul>
        </Callout>
      )}
      {certain.length > 0 && <p className="muted">In the last turn, {certain.join(' and ')}.</p>}
    </>
  );
}

function describe(call: string, messages: readonly Message[]): string {
  for (const block of messages.flatMap(({ blocks }) => blocks)) {
    if (block.type === 'tool-call' && block.call === call) {
      return `${block.name}: ${subjectOf(readToolCall(block.name, block.argumentsText))}`;
    }
  }
  return `A call further up (${call})`;
}

export function Processes({ proof, isProof }: { proof: CohortProof; isProof: boolean }): ReactNode {
  return (
    <Fold className="aside" summary={isProof ? 'The proof' : 'The processes that are known'}>
      <ul className="mono">
        {proof.members.map(({ pid, startTicks, terminatedAt }) => (
          <li key={`${pid} ${startTicks}`}>
            pid {pid}:{' '}
            {terminatedAt === null
              ? 'not seen to end'
              : `gone at ${new Date(terminatedAt).toLocaleTimeString()}`}
          </li>
        ))}
      </ul>
      <pre>
        Containment: {proof.membershipEpoch}
        {'\n'}SHA-256 {proof.verificationDigest}
      </pre>
    </Fold>
  );
}
