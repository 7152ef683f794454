import {
  Archive,
  ArchiveRestore,
  Ellipsis,
  FileDiff,
  FoldVertical,
  History,
  ListChecks,
  Logs,
  OctagonX,
  Pencil,
  ScrollText,
  Search,
  ShieldCheck,
  UserPlus,
  Wallet,
} from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import { Separator } from 'react-aria-components';
import { useLocation } from 'wouter';
import { isArchived, isImported, type CatalogueItem } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useAnswer } from '../api/use-answer.js';
import { useSession } from '../session/use-session.js';
import { hasRunningTurn, whyNot } from '../session/why-not.js';
import { ShareDialog } from '../sharing/share-dialog.js';
import { useWhyNotManage } from '../sharing/use-why-not-manage.js';
import { ForceStopDialog } from '../stops/stop-dialogs.js';
import { Button } from '../ui/button.js';
import { FormDialog } from '../ui/dialog.js';
import { Field } from '../ui/fields.js';
import { Item, Menu } from '../ui/menu.js';
import { notifyFailure } from '../ui/toasts.js';
import { BudgetDialog } from '../budgets/budgets.js';

export function ConversationActions({ item }: { item: CatalogueItem }): ReactNode {
  const { state } = useSession();
  const { isAdmin } = useMe();
  const cannotManage = useWhyNotManage();
  const [dialog, setDialog] = useState<'budget' | 'share' | 'rename' | 'archive' | 'force-stop' | null>(null);
  const [, navigate] = useLocation();
  const links = useAnswer(
    useCallback(() => client.getLinks(item.conversation), [item.conversation]),
    state.binding?.id,
  ).value;
  const log = links?.execution ?? links?.run;
  const close = (): void => setDialog(null);
  return (
    <>
      {links?.task && (
        <Button icon={ListChecks} iconOnly="on-phone" onPress={() => navigate(`/tasks/${links.task}`)}>
          Task
        </Button>
      )}
      {!isImported(item) && (
        <Button
          icon={FileDiff}
          iconOnly="on-phone"
          onPress={() => navigate(`/conversations/${item.conversation}/changes`)}
        >
          Changes
        </Button>
      )}
      <Button icon={UserPlus} iconOnly="on-phone" blocked={cannotManage} onPress={() => setDialog('share')}>
        Share
      </Button>
      <Menu
        trigger={
          <Button tone="quiet" icon={Ellipsis} iconOnly="always">
            More
          </Button>
        }
      >
        <Item icon={Search} onAction={() => navigate(`/search?in=${item.conversation}`)}>
          Search in it
        </Item>
        <Item icon={Pencil} blocked={cannotManage} onAction={() => setDialog('rename')}>
          Rename
        </Item>
        {isArchived(item) ? (
          <Item
            icon={ArchiveRestore}
            blocked={cannotManage}
            onAction={() =>
              void client.updateConversation(item.conversation, { archived: false }).catch(notifyFailure)
            }
          >
            Restore
          </Item>
        ) : (
          <Item icon={Archive} blocked={cannotManage} onAction={() => setDialog('archive')}>
            Archive
          </Item>
        )}
        <Item
          icon={FoldVertical}
          blocked={whyNot(state, 'prompt') ?? (hasRunningTurn(state) ? 'The agent is working.' : null)}
          onAction={() => void client.compact(item.conversation).catch(notifyFailure)}
        >
          Compact context
        </Item>
        <Item icon={Wallet} blocked={cannotManage} onAction={() => setDialog('budget')}>
          Budget
        </Item>
        {log && (
          <Item icon={Logs} onAction={() => navigate(`/executions/${log}`)}>
            Log
          </Item>
        )}
        <Item icon={ShieldCheck} onAction={() => navigate(`/allowed/${item.conversation}`)}>
          Always allowed
        </Item>
        {isAdmin && (
          <Item icon={History} onAction={() => navigate(`/audit/replay/conversation-${item.conversation}`)}>
            Replay
          </Item>
        )}
        {isAdmin && (
          <Item
            icon={ScrollText}
            onAction={() => navigate(`/audit?stream=conversation-${item.conversation}`)}
          >
            Audit
          </Item>
        )}
        <Separator />
        <Item
          icon={OctagonX}
          isDrastic
          blocked={whyNot(state, 'force-stop')}
          onAction={() => setDialog('force-stop')}
        >
          Force-stop
        </Item>
      </Menu>
      {dialog === 'share' && <ShareDialog conversation={item.conversation} onClose={close} />}
      {dialog === 'budget' && <BudgetDialog conversation={item.conversation} onClose={close} />}
      {dialog === 'force-stop' && <ForceStopDialog onClose={close} />}
      {dialog === 'rename' && (
        <FormDialog
          title="Rename"
          keepAs={`${item.conversation}/title`}
          submitLabel="Save"
          onClose={close}
          submit={(field) => client.updateConversation(item.conversation, { title: field('title').trim() })}
        >
          <Field label="Title" name="title" defaultValue={item.title} maxLength={200} isRequired autoFocus />
        </FormDialog>
      )}
      {dialog === 'archive' && (
        <FormDialog
          title="Archive this conversation?"
          submitLabel="Archive"
          onClose={close}
          submit={() => client.updateConversation(item.conversation, { archived: true })}
        >
          <p>The agent is force-stopped if it runs. The history stays, and you can restore it at any time.</p>
        </FormDialog>
      )}
    </>
  );
}
