import { useState, type ReactNode } from 'react';
import { NEXT_STEP_LABELS, type NextStep } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { focusComposer } from '../session/focus-composer.js';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { useWhyNotManage } from '../sharing/use-why-not-manage.js';
import { AttestDialog, ForceStopDialog } from '../stops/stop-dialogs.js';
import { useResume } from '../stops/use-resume.js';
import { Badge } from '../ui/badge.js';
import { Button, type ButtonProps } from '../ui/button.js';
import { Since, STATUS_TONES, StatusBadge } from '../ui/status.js';
import { BudgetDialog } from '../budgets/budgets.js';

/** The status in the header's byline. While the server is away, it is not known. */
export function StatusAndTime(): ReactNode {
  const { status: contact, conversationStatus: status } = useSession().state;
  const isLive = contact === 'live';
  return (
    <>
      <span role="status">
        {isLive ? status && <StatusBadge status={status} /> : <Badge tone="warning" label="Reconnecting" />}
      </span>
      {isLive && status && <Since status={status} />}
    </>
  );
}

/** The header's second row: why the status is what it is, and what can be done next. */
export function StatusBar(): ReactNode {
  const { status: contact, conversationStatus: status } = useSession().state;
  const reason = contact === 'live' ? status?.reason : null;
  return (
    <div role="status">
      {status && reason && (
        <section
          className="status-bar"
          aria-label="Status"
          data-state={status.state}
          data-tone={STATUS_TONES[status.state]}
        >
          <p>{reason}</p>
          {status.next.map((step) => (
            <Step key={step} step={step} />
          ))}
        </section>
      )}
    </div>
  );
}

function Step({ step }: { step: NextStep }): ReactNode {
  const { session, state } = useSession();
  const { whyNotSend, resumeIfStopped, resetDialog } = useResume();
  const cannotManage = useWhyNotManage();
  const [isAsking, setAsking] = useState(false);
  const [ask, close] = [() => setAsking(true), () => setAsking(false)];
  const { conversation } = session;
  const hasControl = state.binding?.controllerConnection === state.connection;
  const buttons: Partial<Record<NextStep, Omit<ButtonProps, 'children'>>> = {
    'try-again': {
      tone: 'primary',
      blocked: whyNotSend,
      action: () => session.tryAgain().then(focusComposer),
    },
    'raise-budget': { tone: 'primary', blocked: cannotManage, onPress: ask },
    compact: {
      tone: 'primary',
      blocked: whyNotSend,
      action: () => client.compact(conversation).then(focusComposer),
    },
    'hand-over': { tone: 'primary', action: () => client.landings.handOver(conversation) },
    resume: { blocked: whyNotSend, action: () => resumeIfStopped().then(focusComposer) },
    restore: {
      blocked: cannotManage,
      action: () => client.updateConversation(conversation, { archived: false }),
    },
    'answer-approval': { onPress: () => document.querySelector<HTMLElement>('.approval')?.focus() },
    'answer-question': { onPress: () => document.querySelector<HTMLElement>('.question')?.focus() },
    'force-stop': { blocked: whyNot(state, 'force-stop'), onPress: ask },
    attest: {
      blocked:
        whyNot(state, 'force-stop') ??
        (hasControl ? null : 'Force-stop again first, which gives you control.'),
      onPress: ask,
    },
  };
  // The composer and the queue have the buttons for the other steps.
  const button = buttons[step];
  return (
    <>
      {button && (
        <Button small {...button}>
          {NEXT_STEP_LABELS[step]}
        </Button>
      )}
      {isAsking && step === 'attest' && <AttestDialog onClose={close} />}
      {isAsking && step === 'force-stop' && <ForceStopDialog onClose={close} />}
      {isAsking && step === 'raise-budget' && <BudgetDialog conversation={conversation} onClose={close} />}
      {resetDialog}
    </>
  );
}
