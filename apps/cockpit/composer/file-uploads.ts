import type { Session } from '../../../libs/client/index.js';
import { forgetFile, keepFile, keptFile, newKey } from '../api/own-storage.js';
import { whyNot } from '../conversation/why-not.js';
import { fileSize } from '../ui/quantities.js';
import { notify, notifyFailure } from '../ui/toasts.js';
import type { DraftKeeper } from './draft-keeper.js';
import type { WaitingFile } from './writing.js';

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
