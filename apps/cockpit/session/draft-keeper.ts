import { RejectedError, type Draft, type Session } from '../../../libs/client/index.js';
import { forgetFile, keepFile, keptFile, newKey } from '../ui/own-storage.js';
import { fileSize } from '../ui/quantities.js';
import { notify, notifyFailure } from '../ui/toasts.js';
import { whyNot } from './why-not.js';
import { BLANK, isSaved, nextSave, savedBy, type WaitingFile, type Writing } from './writing.js';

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

/** Shown as a failure, which stays long enough to be noticed before the prompt is sent without the file. */
function refuse(reason: string): void {
  notifyFailure(new Error(reason));
}

/** Attaches files to one piece of writing. The browser keeps each until the server has all of it. */
export class FileUploads {
  private readonly underWay = new Map<string, { cancellation: AbortController; done: Promise<void> }>();

  constructor(
    private readonly session: Session,
    private readonly keeper: DraftKeeper,
  ) {}

  readonly add = (files: Iterable<File>): void => {
    const { state } = this.session;
    const blocked = whyNot(state, 'begin-upload');
    const { attachments = 0, fileBytes = 0 } = state.view?.limits ?? {};
    for (const file of files) {
      const { name, size } = file;
      const { writing } = this.keeper;
      if (blocked) notify(blocked);
      else if (size > fileBytes)
        refuse(`${name} is over the limit of ${fileSize(fileBytes)}. Put it in the workspace instead.`);
      else if (writing.attachments.length + writing.files.length >= attachments)
        refuse(`${name} was left out: a prompt can carry ${attachments} files.`);
      else {
        const waiting = { key: newKey(), name, size, sentBytes: 0 };
        keepFile(waiting.key, file);
        this.keeper.update({ files: [...writing.files, waiting] });
        this.begin(waiting, file);
      }
    }
  };

  /** Takes up those that an earlier page left, and resolves once none is under way. */
  async finish(): Promise<void> {
    for (const waiting of this.keeper.writing.files) if (!this.underWay.has(waiting.key)) this.begin(waiting);
    await Promise.all([...this.underWay.values()].map(({ done }) => done));
  }

  cancel(key: string): void {
    this.underWay.get(key)?.cancellation.abort();
    this.drop(key);
  }

  async remove(upload: string): Promise<void> {
    this.keeper.update({ attachments: this.keeper.writing.attachments.filter((other) => other !== upload) });
    await this.keeper.save();
    await this.discard(upload);
  }

  private begin(waiting: WaitingFile, file?: File): void {
    const cancellation = new AbortController();
    const done = this.upload(waiting, file, cancellation.signal).catch((error: unknown) => {
      // The next session goes on with it.
      if (this.session.state.error) return;
      this.drop(waiting.key);
      notifyFailure(error);
    });
    this.underWay.set(waiting.key, { cancellation, done });
  }

  private async upload(
    { key, name }: WaitingFile,
    given: File | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { keeper } = this;
    const file = given ?? (await keptFile(key));
    if (!file) throw new Error(`${name} was not attached. Attach it again.`);
    const bytes = new Uint8Array(await file.arrayBuffer());
    let id = '';
    try {
      await this.session.upload(
        { filename: name, mimeType: file.type || 'application/octet-stream', bytes },
        {
          signal,
          onProgress: (upload) => {
            id = upload.id;
            const sentBytes = upload.receivedBytes;
            keeper.update({
              files: keeper.writing.files.map((one) => (one.key === key ? { ...one, sentBytes } : one)),
            });
          },
        },
      );
      signal.throwIfAborted();
    } finally {
      if (signal.aborted) await this.discard(id);
    }
    keeper.write({ attachments: [...keeper.writing.attachments, id] });
    this.drop(key);
  }

  private drop(key: string): void {
    this.keeper.update({ files: this.keeper.writing.files.filter((other) => other.key !== key) });
    forgetFile(key);
  }

  private async discard(id: string): Promise<void> {
    const upload = this.session.state.uploads.find((other) => other.id === id);
    if (upload)
      await this.session.request({ operation: 'discard-upload', upload: id, revision: upload.revision });
  }
}
