import type { Observable } from 'rxjs';
import type { Draft, QueueItem, Receipt, Upload } from '../../contracts/index.js';
import type { Attachment } from './attachment.js';
import { recordIn } from './rejection.js';
import { perform, track } from './requests.js';

export interface PromptOptions {
  /** Completed uploads, or their ids. */
  attachments?: readonly (Upload | string)[];
}

export interface SentPrompt {
  /** Equal to `request` in the queue item, and in the turn's events and messages. */
  readonly request: string;
  /** The queue item as it was admitted. */
  readonly item: QueueItem;
  readonly receipt: Receipt;
  /** The present receipt and each later one. It completes after the last. */
  readonly receipt$: Observable<Receipt>;
  /** The last receipt, whatever its state. It rejects only if the session ends first. */
  readonly ended: Promise<Receipt>;
}

export async function createDraft(
  attachment: Attachment,
  text: string,
  options: PromptOptions = {},
): Promise<Draft> {
  const draft = recordIn(await perform(attachment, { operation: 'create-draft', text }), 'draft');
  return options.attachments?.length ? updateDraft(attachment, draft, text, options) : draft;
}

export async function updateDraft(
  attachment: Attachment,
  draft: Draft,
  text: string,
  { attachments = draft.attachments }: PromptOptions = {},
): Promise<Draft> {
  const reply = await perform(attachment, {
    operation: 'update-draft',
    draft: draft.id,
    revision: draft.revision,
    text,
    attachments: attachments.map((upload) => (typeof upload === 'string' ? upload : upload.id)),
  });
  return recordIn(reply, 'draft');
}

export async function sendDraft(attachment: Attachment, draft: Draft): Promise<SentPrompt> {
  const prompt = await track(attachment, {
    operation: 'prompt',
    draft: draft.id,
    draftRevision: draft.revision,
  });
  const { request } = prompt.reply.receipt;
  let ended: Promise<Receipt> | undefined;
  return {
    request,
    item: recordIn(prompt.reply, 'queueItem', (item) => item.request === request),
    receipt$: prompt.receipt$,
    get receipt() {
      return prompt.receipt();
    },
    // Made on demand: a promise that nobody awaits would crash Node when the session closes.
    get ended() {
      return (ended ??= prompt.end());
    },
  };
}

export async function editQueued(attachment: Attachment, item: QueueItem, draft: Draft): Promise<QueueItem> {
  const reply = await perform(attachment, {
    operation: 'edit-queued',
    item: item.id,
    revision: item.revision,
    draft: draft.id,
    draftRevision: draft.revision,
  });
  return recordIn(reply, 'queueItem');
}

export async function cancelQueued(attachment: Attachment, item: QueueItem): Promise<QueueItem> {
  const { id, revision } = item;
  return recordIn(await perform(attachment, { operation: 'cancel-queued', item: id, revision }), 'queueItem');
}
