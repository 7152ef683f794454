import { FileText } from 'lucide-react';
import { useCallback, useState, type ReactNode } from 'react';
import type { Upload } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Dialog } from '../ui/dialog.js';
import { fileSize } from '../ui/quantities.js';
import { Revealed } from '../ui/revealed.js';

/** A sent upload's row comes back each time that it is scrolled into view, and only a withholding changes it. */
const known = new Map<string, Upload>();
client.withheld$.subscribe(() => known.clear());

export function isImage({ mimeType }: Upload): boolean {
  return /^image\/(png|jpeg|gif|webp)$/.test(mimeType);
}

export function downloadAddress({ conversation, id }: Upload): string {
  return `/api/v1/conversations/${conversation}/attachments/${id}`;
}

export function Attachment({
  conversation,
  upload: id,
}: {
  conversation: string;
  upload: string;
}): ReactNode {
  const [view, setView] = useState<'small' | 'large' | 'broken'>('small');
  // An imported file is named by its content, so two conversations can share an id.
  const key = `${conversation} ${id}`;
  const { value: upload = known.get(key), error } = useAnswer(
    useCallback(async () => {
      const record = known.get(key) ?? (await client.getRecord(conversation, 'upload', id));
      known.set(key, record);
      return record;
    }, [conversation, id, key]),
  );
  if (!upload)
    return <span className="chip muted">{error ? 'This attachment did not load.' : 'Attachment…'}</span>;
  const address = downloadAddress(upload);
  const download = (
    <a className="chip" href={address} download>
      <FileText aria-hidden />
      <span className="clipped">
        <Revealed text={upload.filename} />
      </span>
      <span className="muted">{fileSize(upload.size)}</span>
    </a>
  );
  if (!isImage(upload) || view === 'broken') return download;
  return (
    <>
      <button type="button" className="thumbnail" onClick={() => setView('large')}>
        <img src={address} alt={upload.filename} onError={() => setView('broken')} />
      </button>
      {view === 'large' && (
        <Dialog title="Image" onClose={() => setView('small')}>
          <img className="large-image" src={address} alt={upload.filename} />
          {download}
        </Dialog>
      )}
    </>
  );
}
