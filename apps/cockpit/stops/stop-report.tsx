import './stops.css';
import { useState, type ReactNode } from 'react';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { Button } from '../ui/button.js';
import { Effects, Processes } from './evidence.js';
import { AttestDialog, ForceStopDialog } from './stop-dialogs.js';
import { useResume } from './use-resume.js';
import { verdictOn } from './verdict.js';

export function StopReport({ isArchived }: { isArchived: boolean }): ReactNode {
  const { state } = useSession();
  const { whyNotSend, resumeIfStopped, resetDialog } = useResume();
  const [dialog, setDialog] = useState<'force-stop' | 'attest' | null>(null);
  const { stop, binding, transcript, queue, cohortProof } = state;
  const verdict = stop && verdictOn(stop, state);
  if (!stop || !verdict) return null;
  const lastPrompt = transcript.messages.findLast(({ role }) => role === 'user');
  const hasMovedOn = queue.length > 0 || !lastPrompt || lastPrompt.createdAt > stop.createdAt;
  if (stop.state === 'turn-interrupted' && hasMovedOn) return null;

  const close = (): void => setDialog(null);
  const hasControl = binding?.controllerConnection === state.connection;
  return (
    <section className="card stop" aria-label="Stop" data-tone={verdict.tone}>
      <div className="stop-head">
        <h2>
          <span className="dot" data-tone={verdict.tone} /> {verdict.title}
        </h2>
        {stop.state === 'stopped' && !isArchived && (
          <Button small blocked={whyNotSend} action={resumeIfStopped}>
            Resume
          </Button>
        )}
      </div>
      <p>{verdict.explanation}</p>
      <Effects />
      {cohortProof && cohortProof.id === stop.supervisorEvidence && cohortProof.members.length > 0 && (
        <Processes proof={cohortProof} isProof={stop.state === 'stopped'} />
      )}
      {stop.state === 'uncertain' && (
        <div className="button-row">
          <Button
            small
            tone="danger"
            blocked={whyNot(state, 'force-stop')}
            onPress={() => setDialog('force-stop')}
          >
            {stop.mode === 'force-stop' ? 'Force-stop again' : 'Force-stop'}
          </Button>
          {stop.mode === 'force-stop' && (
            <Button
              small
              blocked={
                whyNot(state, 'force-stop') ??
                (hasControl ? null : 'Force-stop again first, which gives you control.')
              }
              onPress={() => setDialog('attest')}
            >
              I checked: it is gone
            </Button>
          )}
        </div>
      )}
      {dialog === 'force-stop' && <ForceStopDialog onClose={close} />}
      {dialog === 'attest' && <AttestDialog onClose={close} />}
      {resetDialog}
    </section>
  );
}
