import { BehaviorSubject } from 'rxjs';
import { RejectedError, type Draft, type Session } from '../../../libs/client/index.js';

/** Each save is an entry in the log, so a burst of typing makes one. */
const SAVE_DELAY_MS = 700;

export interface Writing {
  text: string;
  attachments: readonly string[];
}

export interface KeptDraft extends Writing {
  /** The server's copy, as it was last saved. */
  saved: Draft | null;
  /** Why the last save failed. */
  problem: string | null;
}

const BLANK: KeptDraft = { text: '', attachments: [], saved: null, problem: null };

export function isBlank({ text, attachments }: Writing): boolean {
  return text.trim() === '' && attachments.length === 0;
}

export function isSaved(kept: KeptDraft): boolean {
  return kept.saved ? isSame(kept, kept.saved) : isBlank(kept);
}

function isSame(first: Writing, second: Writing): boolean {
  return first.text === second.text && first.attachments.join() === second.attachments.join();
}

/** Keeps the composer's content in a draft on the server, and in the tab's storage until it is there. */
export class DraftKeeper {
  readonly kept$: BehaviorSubject<KeptDraft>;
  private readonly storageKey: string;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private lastWork: Promise<unknown> = Promise.resolve();

  constructor(private readonly session: Session) {
    const { conversation, state } = session;
    this.storageKey = `decklog.unsaved.${state.grant?.actor ?? ''}.${conversation}`;
    const saved = state.drafts.findLast(({ recoveredFrom }) => recoveredFrom === null) ?? null;
    const text = sessionStorage.getItem(this.storageKey) ?? saved?.text ?? '';
    this.kept$ = new BehaviorSubject<KeptDraft>({
      ...BLANK,
      text,
      attachments: saved?.attachments ?? [],
      saved,
    });
  }

  get kept(): KeptDraft {
    return this.kept$.value;
  }

  /** Follows what the person's other devices do to the draft, until the result is called. */
  start(): () => void {
    this.saveSoon();
    const watching = this.session.watch('drafts').subscribe(() => void this.inTurn(() => this.catchUp()));
    return () => {
      watching.unsubscribe();
      clearTimeout(this.timer);
    };
  }

  write(changes: Partial<Writing>): void {
    this.update(changes);
    this.saveSoon();
  }

  /** Continues another draft. What was being written stays as a draft of its own. */
  open(draft: Draft): Promise<void> {
    return this.inTurn(async () => {
      await this.save();
      this.update({ text: draft.text, attachments: draft.attachments, saved: draft });
    });
  }

  /** Frees the composer at once for the next prompt. If sending fails, the text comes back. */
  async send(deliver: (draft: Draft) => Promise<unknown>): Promise<void> {
    const { text, attachments } = this.kept;
    this.kept$.next({ ...this.kept, text: '', attachments: [] });
    await this.inTurn(async () => {
      let draft = this.kept.saved;
      this.kept$.next({ ...this.kept, saved: null });
      try {
        draft = await this.store(draft, { text, attachments });
        this.update({ problem: null });
        this.saveSoon();
        await deliver(draft);
      } catch (error) {
        this.update({ saved: draft });
        this.write({
          text: [text, this.kept.text].filter(Boolean).join('\n\n'),
          attachments: [...attachments, ...this.kept.attachments],
        });
        throw error;
      }
    });
  }

  saveNow(): Promise<void> {
    return this.inTurn(() => this.save());
  }

  private saveSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.saveNow().catch((error: unknown) =>
        this.kept$.next({ ...this.kept, problem: (error as Error).message }),
      );
    }, SAVE_DELAY_MS);
  }

  private async save(): Promise<void> {
    const { kept } = this;
    if (isSaved(kept)) return;
    if (kept.saved && isBlank(kept)) {
      await this.session.discardDraft(kept.saved).catch(ignoreChangedElsewhere);
      this.update({ saved: null, problem: null });
    } else this.update({ saved: await this.store(kept.saved, kept), problem: null });
  }

  /** Where another device has changed or sent the draft, both texts are kept. */
  private async store(saved: Draft | null, writing: Writing): Promise<Draft> {
    if (saved && isSame(saved, writing)) return saved;
    const { text, attachments } = writing;
    const updated =
      saved && (await this.session.updateDraft(saved, text, { attachments }).catch(ignoreChangedElsewhere));
    return updated ?? this.session.createDraft(text, { attachments });
  }

  private catchUp(): void {
    const { saved } = this.kept;
    if (!saved || !isSaved(this.kept)) return;
    const latest = this.session.state.drafts.find(({ id }) => id === saved.id);
    if (!latest) this.update(BLANK);
    else if (latest.revision > saved.revision) {
      this.update({ text: latest.text, attachments: latest.attachments, saved: latest });
    }
  }

  private update(changes: Partial<KeptDraft>): void {
    this.kept$.next({ ...this.kept, ...changes });
    if (isSaved(this.kept)) sessionStorage.removeItem(this.storageKey);
    else sessionStorage.setItem(this.storageKey, this.kept.text);
  }

  private inTurn(work: () => Promise<void> | void): Promise<void> {
    const done = this.lastWork.then(work);
    this.lastWork = done.catch(() => undefined);
    return done;
  }
}

function ignoreChangedElsewhere(error: unknown): undefined {
  if (error instanceof RejectedError && ['stale-revision', 'draft-not-found'].includes(error.reasonCode))
    return;
  throw error;
}
