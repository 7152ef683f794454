import { RejectedError, type Draft, type Session } from '../../../libs/client/index.js';
import { newKey } from '../api/own-storage.js';
import { FileUploads } from './file-uploads.js';
import { BLANK, isSaved, nextSave, savedBy, type Writing } from './writing.js';

/** Each save is an entry in the log, so a burst of typing makes one. */
const SAVE_DELAY_MS = 700;
/** Each save sends the whole text, so a long one waits longer. */
const CHARACTERS_PER_EXTRA_MS = 100;
const CHANGED_ELSEWHERE = ['stale-revision', 'draft-not-found'];

/** Brings one piece of writing to a draft on the server. */
export class DraftKeeper {
  readonly id = newKey();
  readonly uploads: FileUploads;
  writing: Writing;
  /** Why the last save failed. */
  problem: string | null = null;
  isSending = false;
  /** The saved text as the server last gave it, which is without any withheld secret. */
  private served: string | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private lastSave: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly session: Session,
    start: Partial<Writing> | Draft,
    private readonly onChange: (keeper: DraftKeeper) => void,
  ) {
    this.writing = { ...BLANK, ...('kind' in start ? this.writingOf(start) : start) };
    this.uploads = new FileUploads(session, this);
  }

  write(changes: Partial<Writing>): void {
    this.update(changes);
    clearTimeout(this.timer);
    const delayMs = SAVE_DELAY_MS + this.writing.text.length / CHARACTERS_PER_EXTRA_MS;
    this.timer = setTimeout(() => void this.save().catch(() => undefined), delayMs);
  }

  update(changes: Partial<Writing>): void {
    this.writing = { ...this.writing, ...changes };
    this.onChange(this);
  }

  /** A failure also stays as `problem`. */
  save(): Promise<void> {
    const saving = this.lastSave.then(() => this.saveContent());
    this.lastSave = saving
      .then(
        () => null,
        (error: unknown) => (error as Error).message,
      )
      .then((problem) => {
        this.problem = problem;
        this.catchUp();
        this.onChange(this);
      });
    return saving;
  }

  /** A draft that holds just what is written here, whatever other devices have done meanwhile. */
  async toDraft(): Promise<Draft> {
    await this.save();
    const { saved } = this.writing;
    if (!saved) throw new Error('Write something first.');
    const draft = this.session.state.drafts.find(({ id }) => id === saved.id);
    if (draft?.revision === saved.revision) return draft;
    this.update({ saved: null });
    return this.toDraft();
  }

  /** Follows what the person's other devices, or a withholding, did to a draft that has no changes here. */
  catchUp(): void {
    const { saved } = this.writing;
    if (!saved || this.isSending || !isSaved(this.writing)) return;
    const latest = this.session.state.drafts.find(({ id }) => id === saved.id);
    if (!latest) this.update(BLANK);
    else if (latest.revision > saved.revision || latest.text !== this.served)
      this.update(this.writingOf(latest));
  }

  private writingOf({ id, revision, text, attachments }: Draft): Partial<Writing> {
    this.served = text;
    return { text, attachments, saved: { id, revision, text, attachments } };
  }

  private async saveContent(): Promise<void> {
    await this.learnOutcome();
    const content = this.writing;
    for (let command; (command = nextSave(this.writing.saved, content));) {
      this.update({ unanswered: { id: newKey(), command } });
      await this.learnOutcome();
    }
  }

  private async learnOutcome(): Promise<void> {
    if (!this.writing.unanswered) return;
    const { id, command } = this.writing.unanswered;
    const { receipt, records } = await this.session.request(command, { id }).catch((error: unknown) => {
      if (!this.session.state.error) this.update({ unanswered: null });
      throw error;
    });
    const draft = records.find((record) => record.kind === 'draft');
    // Where another device has changed or sent the draft, this text goes to a new one, so that both are kept.
    if (!draft && !CHANGED_ELSEWHERE.includes(receipt.reasonCode ?? '')) {
      this.update({ unanswered: null });
      throw new RejectedError(receipt);
    }
    this.served = draft?.text;
    this.update({ unanswered: null, saved: draft ? savedBy(command, draft.id) : null });
  }
}
