import { Eye, ListChecks, MonitorSmartphone } from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import { controllerOf } from '../../../libs/client/index.js';
import { useMe } from '../api/me.js';
import { focusComposer } from '../session/focus-composer.js';
import { useSession } from '../session/use-session.js';
import { reasonFor, whyNot } from '../session/why-not.js';
import { Button } from '../ui/button.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';

/** Nothing in the conversation announces that control is kept or handed back. */
const STEERING_POLL_MS = 3000;

/** Says who has control, to anyone who does not, and offers the way to get it, and to keep it from a task's worker. */
export function ControlBar(): ReactNode {
  const { session, state } = useSession();
  const { conversation } = session;
  const [isSteered, setSteered] = useState(false);
  const links = useAnswer(
    useCallback(() => client.getLinks(conversation), [conversation]),
    JSON.stringify([state.binding?.controllerGeneration, state.binding?.state]),
    state.binding?.state === 'active' && isSteered ? STEERING_POLL_MS : undefined,
  );
  const steering = state.grant?.capabilities.includes('take-control') ? links.value?.steering : null;
  if (isSteered !== Boolean(steering)) setSteered(Boolean(steering));
  const keep = (kept: boolean): Promise<void> => client.keepControl(conversation, kept).then(links.reload);
  const takeOver = async (): Promise<void> => {
    // Whoever takes a task's agent over with nothing to answer means to steer it.
    if (steering && (steering.keptBy !== null || state.approvals.length === 0)) await keep(true);
    await session.takeOver().then(focusComposer);
  };
  return (
    <>
      {steering && (steering.keptBy !== null || controllerOf(state)?.id === state.connection) && (
        <div className="control-bar">
          <ListChecks aria-hidden />
          <p>
            {steering.keptBy === null
              ? 'Once you have answered, control goes back to the task’s worker.'
              : `The task waits while ${steering.keptBy} keeps control.`}
          </p>
          <Button small action={() => keep(steering.keptBy === null)}>
            {steering.keptBy === null ? 'Keep control' : 'Hand back'}
          </Button>
        </div>
      )}
      <Controller takeOver={takeOver} />
    </>
  );
}

function Controller({ takeOver }: { takeOver: () => Promise<void> }): ReactNode {
  const { state, continueAs } = useSession();
  const me = useMe();
  const controller = controllerOf(state);
  const isViewer = reasonFor(state, 'takeover') === 'not-granted';
  // Whoever resumes a stopped agent gets control with it.
  if (controller?.id === state.connection || (state.binding?.state === 'stopped' && !isViewer)) return null;
  if (controller?.actor === me.id) {
    return (
      <div className="control-bar">
        <MonitorSmartphone aria-hidden />
        <p>
          {controller.state === 'connected'
            ? 'You have control in another tab or device.'
            : 'You had control in a tab or device that is no longer here.'}
        </p>
        <Button
          small
          tone="primary"
          onPress={() => {
            continueAs(controller.id);
            focusComposer();
          }}
        >
          Continue here
        </Button>
      </div>
    );
  }
  return (
    <div className="control-bar">
      <Eye aria-hidden />
      <p>
        <strong>{controller?.actor ?? 'Nobody'}</strong> has control
        {controller?.state === 'disconnected' && ', and is away'}.{isViewer && ' You can watch.'}
      </p>
      <Button small tone="primary" blocked={whyNot(state, 'takeover')} action={takeOver}>
        {controller ? 'Take over' : 'Take control'}
      </Button>
    </div>
  );
}
