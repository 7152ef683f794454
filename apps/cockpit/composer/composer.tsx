import { ModelMenu } from './model-menu.js';
import { useCompletions } from './use-completions.js';
import { ArrowUp, Paperclip, Square } from 'lucide-react';
import { useEffect, useRef, type KeyboardEvent, type ReactNode } from 'react';
import type { CatalogueItem } from '../../../libs/client/index.js';
import { useCurrent } from '../api/use-current.js';
import { UnsentPrompts } from '../queue/unsent-prompts.js';
import type { DraftKeeper } from '../session/draft-keeper.js';
import { COMPOSER_ID, focusComposer, hasKeyboard } from '../session/focus-composer.js';
import { unsentWorkOf } from '../session/unsent-work.js';
import { useSession } from '../session/use-session.js';
import { hasRunningTurn, whyNot } from '../session/why-not.js';
import { isBlank, isSaved } from '../session/writing.js';
import { useResume } from '../stops/use-resume.js';
import { Button } from '../ui/button.js';
import { notify } from '../ui/toasts.js';
import { AttachmentChips } from './attachment-chips.js';
import { nameAfterPrompt } from './name-after-prompt.js';
import { PolicyMenu } from './policy-menu.js';
import { useFileDrop } from './use-file-drop.js';
import './composer.css';

export function Composer({ item }: { item: CatalogueItem }): ReactNode {
  const { session, state } = useSession();
  const work = unsentWorkOf(session);
  useCurrent(work.changes$);
  const keeper = work.composer;
  const { writing, uploads } = keeper;
  useEffect(focusComposer, []);
  const isDropping = useFileDrop(uploads.add);
  const picker = useRef<HTMLInputElement>(null);
  const { isStopped, whyNotSend, resumeIfStopped, resetDialog } = useResume();

  const blocked =
    whyNotSend ??
    (writing.files.length > 0
      ? 'Wait for the files to upload.'
      : isBlank(writing)
        ? 'Write something first.'
        : null);
  const completions = useCompletions(session, writing.text, (text) => keeper.write({ text }));
  const send = (): void => {
    focusComposer();
    work.send(async (draft) => {
      const answer = await session.commands.runOwn(draft.text);
      if (answer !== null) {
        notify(answer);
        return draft.attachments.length > 0 ? session.updateDraft(draft, '') : session.discardDraft(draft);
      }
      // An agent that is stopped while the prompt is on its way stays so.
      if (isStopped) await resumeIfStopped();
      await session.commands.requireKnown(draft.text);
      await session.sendDraft(draft);
      nameAfterPrompt(item, draft.text);
    });
  };
  const sendOnEnter = (event: KeyboardEvent): void => {
    if (completions.takeKey(event)) return;
    const isSend = event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing;
    if (!isSend || !(hasKeyboard() || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!blocked) send();
    else if (!isBlank(writing)) notify(blocked);
  };

  return (
    <>
      <UnsentPrompts work={work} />
      <div className="composer" data-dropping={isDropping || undefined}>
        {completions.list}
        <AttachmentChips keeper={keeper} />
        <textarea
          {...completions.props}
          id={COMPOSER_ID}
          aria-label="Prompt"
          rows={1}
          placeholder={
            isDropping
              ? 'Drop to attach'
              : hasRunningTurn(state)
                ? 'Queue a follow-up…'
                : 'Tell the agent what to do…'
          }
          value={writing.text}
          onChange={({ target }) => keeper.write({ text: target.value })}
          onKeyDown={sendOnEnter}
          onPaste={(event) => {
            // Office programs offer a picture of the copied text beside the text itself.
            if (event.clipboardData.files.length === 0 || event.clipboardData.types.includes('text/rtf'))
              return;
            event.preventDefault();
            uploads.add(event.clipboardData.files);
          }}
        />
        <div className="composer-actions">
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ target }) => {
              uploads.add([...(target.files ?? [])]);
              target.value = '';
            }}
          />
          <Button
            tone="quiet"
            icon={Paperclip}
            iconOnly="always"
            blocked={whyNot(state, 'begin-upload')}
            onPress={() => picker.current?.click()}
          >
            Attach files
          </Button>
          <PolicyMenu />
          <ModelMenu />
          <span className="draft-state clipped" data-tone={keeper.problem === null ? undefined : 'bad'}>
            {savingOf(keeper)}
          </span>
          {(hasRunningTurn(state) || state.conversationStatus?.code === 'background') && (
            <Button
              icon={Square}
              blocked={whyNot(state, 'interrupt')}
              action={() => session.interrupt().then(focusComposer)}
            >
              Interrupt
            </Button>
          )}
          <Button tone="primary" icon={ArrowUp} blocked={blocked} onPress={send}>
            {isStopped ? 'Resume and send' : hasRunningTurn(state) ? 'Queue' : 'Send'}
          </Button>
        </div>
      </div>
      {resetDialog}
    </>
  );
}

function savingOf({ problem, writing }: DraftKeeper): string {
  if (problem !== null) return `Not saved. ${problem}`;
  return !isBlank(writing) && isSaved(writing) ? 'Draft saved' : '';
}
