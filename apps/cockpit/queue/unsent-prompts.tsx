import { ArrowUp, CircleAlert, FileText, Pencil, Trash2, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Draft, QueueItem } from '../../../libs/client/index.js';
import { useMe } from '../api/me.js';
import type { DraftKeeper } from '../composer/draft-keeper.js';
import { focusComposer } from '../composer/focus-composer.js';
import { useSession } from '../conversation/use-session.js';
import { whyNot } from '../conversation/why-not.js';
import { useResume } from '../stops/use-resume.js';
import { Button } from '../ui/button.js';
import { PromptRow, usePayload } from './prompt-row.js';
import { useLasting } from './use-lasting.js';

/** Your prompts that came back or did not arrive, and your drafts but for the one in the composer. */
export function UnsentPrompts({
  keeper,
  except,
}: {
  keeper: DraftKeeper;
  except: string | undefined;
}): ReactNode {
  const { session, state } = useSession();
  const me = useMe();
  const { whyNotSend, resumeIfStopped, resetDialog } = useResume();
  const drafts = useLasting(state.drafts.filter(({ id }) => id !== except));
  const returned = drafts.filter(({ recoveredFrom }) => recoveredFrom !== null);
  const undelivered = state.undelivered.filter(({ actor }) => actor === me.id);
  if (drafts.length + undelivered.length === 0) return null;

  const sendAgain = (label: string, prompts: (Draft | QueueItem)[]): ReactNode => (
    <Button
      small
      icon={ArrowUp}
      iconOnly={prompts.length === 1 ? 'on-phone' : undefined}
      blocked={whyNotSend}
      action={async () => {
        await resumeIfStopped();
        for (const prompt of prompts) await session.sendAgain(prompt);
      }}
    >
      {label}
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
          {draft.recoveredFrom && sendAgain('Send again', [draft])}
          <Button
            tone="quiet"
            small
            icon={Pencil}
            iconOnly="always"
            blocked={whyNot(state, 'update-draft')}
            action={() => keeper.open(draft).then(focusComposer)}
          >
            Edit
          </Button>
          <Button
            tone="quiet"
            small
            icon={Trash2}
            iconOnly="always"
            blocked={whyNot(state, 'discard-draft')}
            action={() => session.discardDraft(draft)}
          >
            Discard
          </Button>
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
