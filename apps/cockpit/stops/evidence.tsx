import type { ReactNode } from 'react';
import { evidenceInWords, type Message, type StopMark } from '../../../libs/client/index.js';
import { useSession } from '../session/use-session.js';
import { readToolCall, subjectOf } from '../tools/tool-call.js';
import { Callout } from '../ui/callout.js';
import { Fold } from '../ui/fold.js';
import { Revealed } from '../ui/revealed.js';

/** What a stop rests on, and the calls that it may have left half done. */
export function Evidence({ stop }: { stop: StopMark }): ReactNode {
  const { transcript, cohortProof } = useSession().state;
  const { id, outcome, processes, uncertainCalls } = stop;
  return (
    <>
      <p className="muted">{evidenceInWords(stop)}</p>
      {uncertainCalls.length > 0 && (
        <Callout tone="warning" title="Cut off, and perhaps partly done. Check before you go on:">
          <ul>
            {uncertainCalls.map((call) => (
              <li key={call}>
                <code>
                  <Revealed text={describe(call, transcript.messages)} />
                </code>
              </li>
            ))}
          </ul>
        </Callout>
      )}
      {processes.length > 0 && (
        <Fold
          id={id}
          className="aside"
          summary={outcome === 'proved' ? 'The proof' : 'The processes that are known'}
        >
          <ul className="mono">
            {processes.map(({ pid, command, endedAt }, index) => (
              <li key={index}>
                <Revealed text={command ?? 'A process'} /> (pid {pid}):{' '}
                {endedAt === null ? 'not seen to end' : `gone at ${new Date(endedAt).toLocaleTimeString()}`}
              </li>
            ))}
          </ul>
          {cohortProof?.stop === id && (
            <pre>
              Containment: {cohortProof.membershipEpoch}
              {'\n'}SHA-256 {cohortProof.verificationDigest}
            </pre>
          )}
        </Fold>
      )}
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
