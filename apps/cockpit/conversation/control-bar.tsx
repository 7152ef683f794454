import { Archive, Eye, MonitorSmartphone } from 'lucide-react';
import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useWhyNotManage } from '../sharing/use-why-not-manage.js';
import { Button } from '../ui/button.js';
import { useSession } from '../session/use-session.js';
import { reasonFor, whyNot } from '../session/why-not.js';

/** Says who has control, to anyone who does not, and offers the way to get it. */
export function ControlBar({ isArchived }: { isArchived: boolean }): ReactNode {
  const { session, state, continueAs } = useSession();
  const me = useMe();
  const cannotManage = useWhyNotManage();
  const controller = state.connections.find(({ id }) => id === state.binding?.controllerConnection);

  if (isArchived) {
    return (
      <div className="control-bar">
        <Archive aria-hidden />
        <p>This conversation is archived.</p>
        <Button
          small
          blocked={cannotManage}
          action={() => client.updateConversation(session.conversation, { archived: false })}
        >
          Restore
        </Button>
      </div>
    );
  }
  const isViewer = reasonFor(state, 'takeover') === 'not-granted';
  // Whoever resumes a stopped agent gets control with it.
  if (controller?.id === state.connection || (state.binding?.state === 'stopped' && !isViewer)) return null;
  if (controller?.actor === me.id) {
    return (
      <div className="control-bar">
        <MonitorSmartphone aria-hidden />
        <p>You have control in another tab or device.</p>
        <Button small tone="primary" onPress={() => continueAs(controller.id)}>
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
      <Button small tone="primary" blocked={whyNot(state, 'takeover')} action={() => session.takeOver()}>
        {controller ? 'Take over' : 'Take control'}
      </Button>
    </div>
  );
}
