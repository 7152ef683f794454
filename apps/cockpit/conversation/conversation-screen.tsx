import { Lock } from 'lucide-react';
import { useEffect, type ReactNode } from 'react';
import { ERASED, isImported, type CatalogueItem } from '../../../libs/client/index.js';
import { Approvals } from '../approvals/approvals.js';
import { SharedFolderWarning } from '../changes/shared-folder.js';
import { Composer } from '../composer/composer.js';
import { ContextGauge } from '../composer/model-menu.js';
import { titleOf, useListed } from '../conversation-list/conversations.js';
import { Questions } from '../questions/question-card.js';
import { Queue } from '../queue/queue.js';
import { Screen } from '../screen/screen.js';
import { CurrentSession, useLiveSession, useSession } from '../session/use-session.js';
import { Transcript } from '../transcript/transcript.js';
import { Empty, Failure, Loading } from '../ui/states.js';
import { ControlBar } from './control-bar.js';
import { ConversationActions } from './conversation-actions.js';
import { ImportedConversation } from './imports/imported-conversation.js';
import { OtherBranch } from './imports/other-branch.js';
import { Presence } from './presence.js';
import { StatusAndTime, StatusBar } from './status-bar.js';
import { UsageFigures } from './usage-figures.js';
import './conversation.css';

export function ConversationScreen({ id }: { id: string }): ReactNode {
  const { value: live, error } = useLiveSession(id);
  const { value: item, error: listError } = useListed(id);
  const regained = item && live?.state.status === 'revoked' ? live.continueAs : undefined;
  useEffect(() => regained?.(null), [regained]);

  if (live?.state.status === 'revoked') {
    return (
      <Screen title="Conversation">
        <Empty icon={Lock} title="Your access has ended">
          <p>
            {live.state.error?.message.includes(ERASED)
              ? 'An admin has erased the conversation for good.'
              : 'It was revoked, or it expired. Whoever started the conversation can share it again.'}
          </p>
        </Empty>
      </Screen>
    );
  }
  const failure = live?.state.status === 'failed' ? live.state.error : (error ?? listError);
  if (failure || !live || !item) {
    return (
      <Screen title={item ? titleOf(item) : 'Conversation'}>
        {failure ? <Failure error={failure} retry={() => location.reload()} /> : <Loading />}
      </Screen>
    );
  }
  return (
    <CurrentSession value={live}>
      {isImported(item) ? <ImportedConversation item={item} /> : <Conversation item={item} />}
    </CurrentSession>
  );
}

function Conversation({ item }: { item: CatalogueItem }): ReactNode {
  const { state } = useSession();
  const status = state.conversationStatus;
  const subtitle = (
    <>
      <StatusAndTime />
      <span className="clipped">
        {item.scope.seat} in {item.scope.workspace}
      </span>
      <UsageFigures />
      <ContextGauge />
    </>
  );
  return (
    <Screen
      fills
      title={titleOf(item)}
      alert={status?.state === 'needs-you' ? `● ${status.label}` : undefined}
      subtitle={subtitle}
      actions={
        <>
          <Presence />
          <ConversationActions item={item} />
        </>
      }
    >
      <StatusBar />
      <Transcript key={state.transcript.branch} />
      <div className="dock">
        <OtherBranch />
        <div className="dock-cards">
          <SharedFolderWarning />
          <Approvals />
          <Questions />
          <Queue />
        </div>
        {!item.readOnly && <ControlBar />}
        {!item.readOnly && state.grant?.capabilities.includes('draft') && <Composer item={item} />}
      </div>
    </Screen>
  );
}
