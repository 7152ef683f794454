import { useState } from 'react';
import { useSession } from '../conversation/use-session.js';
import { whyNot } from '../conversation/why-not.js';
import { fileSize } from '../ui/quantities.js';
import { notify, notifyFailure } from '../ui/toasts.js';
import type { DraftKeeper } from './draft-keeper.js';

export interface Transfer {
  key: number;
  file: File;
  sentBytes: number;
  cancellation: AbortController;
}

export interface Uploads {
  transfers: Transfer[];
  add: (files: Iterable<File>) => void;
  remove: (upload: string) => Promise<void>;
}

let lastKey = 0;

/** Shown as a failure, which stays long enough to be noticed before the prompt is sent without the file. */
function refuse(reason: string): void {
  notifyFailure(new Error(reason));
}

export function useUploads(keeper: DraftKeeper): Uploads {
  const { session, state } = useSession();
  const [transfers, setTransfers] = useState<Transfer[]>([]);

  const discard = async (id: string | undefined): Promise<void> => {
    const upload = session.state.uploads.find((other) => other.id === id);
    if (upload)
      await session.request({ operation: 'discard-upload', upload: upload.id, revision: upload.revision });
  };

  const transfer = async (file: File): Promise<void> => {
    const key = ++lastKey;
    const cancellation = new AbortController();
    const { signal } = cancellation;
    let id: string | undefined;
    setTransfers((all) => [...all, { key, file, sentBytes: 0, cancellation }]);
    try {
      const bytes = new Uint8Array(await file.arrayBuffer());
      const upload = await session.upload(
        { filename: file.name, mimeType: file.type || 'application/octet-stream', bytes },
        {
          signal,
          onProgress: (progress) => {
            id = progress.id;
            setTransfers((all) =>
              all.map((one) => (one.key === key ? { ...one, sentBytes: progress.receivedBytes } : one)),
            );
          },
        },
      );
      signal.throwIfAborted();
      keeper.write({ attachments: [...keeper.kept.attachments, upload.id] });
    } catch (error) {
      if (!signal.aborted) throw error;
      await discard(id);
    } finally {
      setTransfers((all) => all.filter((one) => one.key !== key));
    }
  };

  const add: Uploads['add'] = (files) => {
    const blocked = whyNot(state, 'begin-upload');
    const { attachments = 0, fileBytes = 0 } = state.view?.limits ?? {};
    let room = attachments - keeper.kept.attachments.length - transfers.length;
    for (const file of files) {
      if (blocked) notify(blocked);
      else if (file.size > fileBytes)
        refuse(`${file.name} is over the limit of ${fileSize(fileBytes)}. Put it in the workspace instead.`);
      else if (room-- <= 0) refuse(`${file.name} was left out: a prompt can carry ${attachments} files.`);
      else transfer(file).catch(notifyFailure);
    }
  };

  const remove: Uploads['remove'] = async (upload) => {
    keeper.write({ attachments: keeper.kept.attachments.filter((other) => other !== upload) });
    await keeper.saveNow();
    await discard(upload);
  };

  return { transfers, add, remove };
}
