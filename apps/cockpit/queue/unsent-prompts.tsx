import { ArrowUp, CircleAlert, FileText, Hourglass, Pencil, Trash2, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Draft, QueueItem } from '../../../libs/client/index.js';
import { useMe } from '../api/me.js';
import { focusComposer } from '../session/focus-composer.js';
import type { UnsentWork } from '../session/unsent-work.js';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { useResume } from '../stops/use-resume.js';
import { Button } from '../ui/button.js';
import { Confirm } from '../ui/dialog.js';
import { PromptRow, usePayload } from './prompt-row.js';
import { useLasting } from './use-lasting.js';

/** Your prompts that are on their way, came back or did not arrive, and your drafts but for the one in the composer. */
export function UnsentPrompts({ work }: { work: UnsentWork }): ReactNode {
  const { session, state } = useSession();
  const me = useMe();
  const { whyNotSend, resumeIfStopped, resetDialog } = useResume();
  const underWay = useLasting(work.others);
  const inHand = [work.composer, ...work.others].map(({ writing }) => writing.saved?.id);
  const drafts = useLasting(state.drafts.filter(({ id }) => !inHand.includes(id)));
  const returned = drafts.filter(({ recoveredFrom }) => recoveredFrom !== null);
  const undelivered = state.undelivered.filter(({ actor }) => actor === me.id);
  if (underWay.length + drafts.length + undelivered.length === 0) return null;

  const sendAgain = (label: string, prompts: (Draft | QueueItem)[]): ReactNode => (
    <Button
      small
      icon={ArrowUp}
      iconOnly={prompts.length === 1 ? 'on-phone' : undefined}
      blocked={whyNotSend}
      action={async () => {
        await resumeIfStopped();
        for (const prompt of prompts) await session.sendAgain(prompt);
        focusComposer();
      }}
    >
      {label}
    </Button>
  );
  const edit = (chosen: Parameters<UnsentWork['open']>[0]): ReactNode => (
    <Button
      tone="quiet"
      small
      icon={Pencil}
      iconOnly="always"
      blocked={whyNot(state, 'update-draft')}
      onPress={() => {
        work.open(chosen);
        focusComposer();
      }}
    >
      Edit
    </Button>
  );
  return (
    <ul className="card prompts" aria-label="Not sent">
      {undelivered.map((item) => (
        <Undelivered key={item.id} item={item}>
          {sendAgain('Send again', [item])}
        </Undelivered>
      ))}
      {drafts.map((draft) => (
        <PromptRow
          key={draft.id}
          icon={draft.recoveredFrom ? Undo2 : FileText}
          label={draft.recoveredFrom ? 'Returned' : 'Draft'}
          text={draft.text}
          files={draft.attachments.length}
        >
          {sendAgain(draft.recoveredFrom ? 'Send again' : 'Send this', [draft])}
          {edit(draft)}
          <Confirm
            button={{
              children: 'Discard',
              tone: 'quiet',
              small: true,
              icon: Trash2,
              iconOnly: 'always',
              blocked: whyNot(state, 'discard-draft'),
            }}
            title="Discard this prompt?"
            submitLabel="Discard"
            dismissLabel="Keep it"
            submit={() => session.discardDraft(draft)}
          >
            <p className="verbatim muted">{draft.text}</p>
            <p>It goes from all your devices, and cannot be brought back.</p>
          </Confirm>
        </PromptRow>
      ))}
      {underWay.map((keeper) => (
        <PromptRow
          key={keeper.id}
          icon={keeper.problem === null ? Hourglass : CircleAlert}
          label={keeper.isSending ? 'Sending' : keeper.problem === null ? 'Saving' : 'Not saved'}
          text={keeper.writing.text}
          files={keeper.writing.attachments.length + keeper.writing.files.length}
        >
          {!keeper.isSending && edit(keeper)}
        </PromptRow>
      ))}
      {returned.length > 1 && (
        <li className="prompts-end">{sendAgain(`Send all ${returned.length} again, in order`, returned)}</li>
      )}
      {resetDialog}
    </ul>
  );
}

function Undelivered({ item, children }: { item: QueueItem; children: ReactNode }): ReactNode {
  const payload = usePayload(item);
  const label = item.state === 'delivery-unknown' ? 'May have run' : 'Did not run';
  return (
    <PromptRow icon={CircleAlert} label={label} text={payload?.text ?? '…'} files={payload?.uploads.length}>
      {children}
    </PromptRow>
  );
}
