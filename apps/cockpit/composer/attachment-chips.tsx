import { FileText, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { useSession } from '../session/use-session.js';
import { downloadAddress, isImage } from '../transcript/attachment.js';
import { Button } from '../ui/button.js';
import { Meter } from '../ui/meter.js';
import { fileSize } from '../ui/quantities.js';
import { Revealed } from '../ui/revealed.js';
import type { DraftKeeper } from '../session/draft-keeper.js';

export function AttachmentChips({ keeper }: { keeper: DraftKeeper }): ReactNode {
  const { attachments: attached, files } = keeper.writing;
  const { uploads } = useSession().state;
  if (attached.length + files.length === 0) return null;
  return (
    <ul className="chips" aria-label="Attachments">
      {attached.map((id) => {
        const upload = uploads.find((other) => other.id === id);
        const hasPreview = upload && isImage(upload) && upload.state !== 'receiving';
        return (
          <li key={id} className="chip">
            {hasPreview ? <img src={downloadAddress(upload)} alt="" /> : <FileText aria-hidden />}
            <span className="clipped">
              <Revealed text={upload?.filename ?? 'Attachment'} />
            </span>
            {upload && <span className="muted">{fileSize(upload.size)}</span>}
            <Button tone="quiet" small icon={X} iconOnly="always" action={() => keeper.uploads.remove(id)}>
              Remove
            </Button>
          </li>
        );
      })}
      {files.map(({ key, name, size, sentBytes }) => (
        <li key={key} className="chip">
          <span className="clipped">
            <Revealed text={name} />
          </span>
          <Meter label={`Uploading ${name}`} done={sentBytes} total={size} />
          <Button tone="quiet" small icon={X} iconOnly="always" onPress={() => keeper.uploads.cancel(key)}>
            Cancel upload
          </Button>
        </li>
      ))}
    </ul>
  );
}
