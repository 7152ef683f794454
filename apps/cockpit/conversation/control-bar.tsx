import { Eye, MonitorSmartphone } from 'lucide-react';
import type { ReactNode } from 'react';
import { controllerOf } from '../../../libs/client/index.js';
import { useMe } from '../api/me.js';
import { focusComposer } from '../session/focus-composer.js';
import { useSession } from '../session/use-session.js';
import { reasonFor, whyNot } from '../session/why-not.js';
import { Button } from '../ui/button.js';

/** Says who has control, to anyone who does not, and offers the way to get it. */
export function ControlBar(): ReactNode {
  const { session, state, continueAs } = useSession();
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
      <Button
        small
        tone="primary"
        blocked={whyNot(state, 'takeover')}
        action={() => session.takeOver().then(focusComposer)}
      >
        {controller ? 'Take over' : 'Take control'}
      </Button>
    </div>
  );
}
