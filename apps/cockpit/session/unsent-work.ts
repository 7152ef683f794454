import { BehaviorSubject } from 'rxjs';
import type { Draft, Session } from '../../../libs/client/index.js';
import { forget, keep, kept, keptUnder } from '../ui/own-storage.js';
import { notifyFailure } from '../ui/toasts.js';
import { DraftKeeper } from './draft-keeper.js';
import { isBlank, isSaved, type Writing } from './writing.js';

type Deliver = (draft: Draft) => Promise<unknown>;

/** By conversation. */
const latest = new Map<string, UnsentWork>();

/** The first call for a session takes over what earlier sessions and pages left in the conversation. */
export function unsentWorkOf(session: Session): UnsentWork {
  const known = latest.get(session.conversation);
  return known?.session === session ? known : new UnsentWork(session);
}

/** Leaving a conversation cuts off no save, upload or sending. */
export async function closeWhenSaved(session: Session): Promise<void> {
  const work = latest.get(session.conversation);
  if (work?.session === session) await work.finish();
  session.close();
}

/**
 * All that a person has written in a conversation and the server may not have. Each piece is in the browser's storage
 * from its first key until it is a draft. A later page makes drafts of what it finds there, and sends nothing.
 */
export class UnsentWork {
  /** Rises with every change. */
  readonly changes$ = new BehaviorSubject(0);
  composer: DraftKeeper;
  /** Being sent, or not saved yet. */
  others: DraftKeeper[];
  private readonly folder: string;
  private lastSending: Promise<unknown> = Promise.resolve();

  constructor(readonly session: Session) {
    const { conversation, state } = session;
    latest.set(conversation, this);
    this.folder = `${conversation}/writing/`;
    const left = keptUnder(this.folder);
    this.others = left.map((key) => this.keeperOf(kept(this.folder + key) as Writing));
    const own = sessionStorage.getItem(this.folder) ?? '';
    // A draft that is named after a queue item was a prompt once, and is never put in the composer unasked.
    const draft =
      state.drafts.find(({ id }) => id === own) ??
      state.drafts.findLast(({ id }) => !id.endsWith('.item.draft'));
    const unsaved = left.includes(own)
      ? this.others[left.indexOf(own)]
      : draft?.id === own
        ? undefined
        : this.others.at(-1);
    this.composer = unsaved ?? this.keeperOf(draft ?? {});
    this.others = this.others.filter((keeper) => keeper !== unsaved);

    // Under new keys, since the tab that wrote them may still be open.
    for (const key of left) forget(this.folder + key);
    for (const keeper of [...this.others, this.composer]) this.store(keeper);
    void this.finish();
    session.watch('drafts').subscribe(() => this.composer.catchUp());
  }

  /** Frees the composer at once for the next prompt. If sending fails and it is still empty, the text comes back. */
  send(deliver: Deliver): void {
    const keeper = this.composer;
    this.composer = this.keeperOf({});
    this.sendInOrder(keeper, deliver).catch((error: unknown) => {
      const { writing } = this.composer;
      if (isBlank(writing) && writing.files.length === 0) this.open(keeper);
      notifyFailure(error);
    });
  }

  /** For a text from a dialog. If it is not delivered, it stays as a draft. */
  add(writing: Partial<Writing>, deliver?: Deliver): void {
    const keeper = this.keeperOf(writing);
    if (deliver) this.sendInOrder(keeper, deliver).catch(notifyFailure);
    else this.setAside(keeper);
  }

  /** What was in the composer stays as a draft of its own. */
  open(chosen: Draft | DraftKeeper): void {
    const earlier = this.composer;
    this.composer = chosen instanceof DraftKeeper ? chosen : this.keeperOf(chosen);
    this.others = this.others.filter((keeper) => keeper !== chosen);
    this.setAside(earlier);
  }

  async finish(): Promise<void> {
    await Promise.allSettled([...[...this.others, this.composer].map(saveAll), this.lastSending]);
  }

  private setAside(keeper: DraftKeeper): void {
    this.others = [...this.others, keeper];
    this.changed(keeper);
    void saveAll(keeper);
  }

  /** A prompt is not sent after one that failed while it waited, since it may build on that. */
  private async sendInOrder(keeper: DraftKeeper, deliver: Deliver): Promise<void> {
    keeper.isSending = true;
    this.others = [...this.others, keeper];
    this.changed(keeper);
    const sending = this.lastSending.then(async () => deliver(await keeper.toDraft()));
    this.lastSending = sending;
    try {
      await sending;
    } catch (error) {
      void saveAll(keeper);
      throw this.session.state.error ? new Error('A prompt was not sent. It is kept as a draft.') : error;
    } finally {
      if (this.lastSending === sending) this.lastSending = Promise.resolve();
      keeper.isSending = false;
      this.changed(keeper);
    }
  }

  private keeperOf(start: Partial<Writing> | Draft): DraftKeeper {
    return new DraftKeeper(this.session, start, (keeper) => this.changed(keeper));
  }

  private changed(keeper: DraftKeeper): void {
    if (latest.get(this.session.conversation) !== this) return;
    this.store(keeper);
    this.others = this.others.filter(({ isSending, writing }) => isSending || !isSaved(writing));
    this.changes$.next(this.changes$.value + 1);
  }

  private store({ id, writing }: DraftKeeper): void {
    if (isSaved(writing)) forget(this.folder + id);
    else keep(this.folder + id, writing);
    const { composer } = this;
    const saved = isSaved(composer.writing) ? composer.writing.saved : null;
    sessionStorage.setItem(this.folder, saved?.id ?? composer.id);
  }
}

/** A failure is shown as the keeper's `problem`. */
async function saveAll(keeper: DraftKeeper): Promise<void> {
  await keeper.uploads.finish();
  await keeper.save().catch(() => undefined);
}
