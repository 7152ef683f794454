import { Import } from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import { isArchived, type CatalogueItem } from '../../../../libs/client/index.js';
import { client } from '../../api/client.js';
import { HARNESS_NAMES } from '../../api/inventory.js';
import { useAnswer } from '../../api/use-answer.js';
import { titleOf } from '../../conversation-list/conversations.js';
import { Screen } from '../../screen/screen.js';
import { useSession } from '../../session/use-session.js';
import { useWhyNotManage } from '../../sharing/use-why-not-manage.js';
import { Transcript } from '../../transcript/transcript.js';
import { Button } from '../../ui/button.js';
import { Loading } from '../../ui/states.js';
import { ConversationActions } from '../conversation-actions.js';
import { Presence } from '../presence.js';
import { StatusAndTime, StatusBar } from '../status-bar.js';
import { ContinueDialog } from './continue-dialog.js';
import { OutlineBar } from './outline-bar.js';
import { useBranch } from './use-branch.js';
import './imports.css';

export function ImportedConversation({ item }: { item: CatalogueItem }): ReactNode {
  const { conversation, harness, lastActivityAt } = item;
  const { binding, transcript } = useSession().state;
  const cannotManage = useWhyNotManage();
  const [isContinuing, setContinuing] = useState(false);
  const showBranch = useBranch();
  const outline = useAnswer(
    useCallback(() => client.imports.outline(conversation), [conversation]),
    `${binding?.id} ${lastActivityAt}`,
  );
  const { branch } = transcript;
  const subtitle = (
    <>
      <StatusAndTime />
      <span className="clipped">Imported from {HARNESS_NAMES[harness]}</span>
    </>
  );
  const actions = (
    <>
      <Presence />
      <ConversationActions item={item} />
    </>
  );
  return (
    <Screen fills title={titleOf(item)} subtitle={subtitle} actions={actions}>
      {isArchived(item) && <StatusBar />}
      {branch === null ? <Loading /> : <Transcript key={branch} />}
      <div className="dock">
        {outline.value && branch !== null && (
          <OutlineBar outline={outline.value} shown={branch} onShow={showBranch} />
        )}
        {!isArchived(item) && (
          <div className="control-bar">
            <Import aria-hidden />
            <p>This history was imported, and is read-only.</p>
            <Button small tone="primary" blocked={cannotManage} onPress={() => setContinuing(true)}>
              Continue…
            </Button>
          </div>
        )}
      </div>
      {isContinuing && (
        <ContinueDialog item={item} branch={branch ?? item.branch} onClose={() => setContinuing(false)} />
      )}
    </Screen>
  );
}
