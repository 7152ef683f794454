import type { ReactNode } from 'react';
import type { Invitation } from '../../../libs/client/index.js';
import { Callout } from '../ui/callout.js';
import { Copyable } from '../ui/copy-button.js';
import { Dialog } from '../ui/dialog.js';
import { dateAndTime } from '../ui/time.js';
import { QrCode } from './qr-code.js';

export const LOOPBACK = /^(localhost|127\..*|\[::1\])$/;

export type Secret = Invitation | { owner: string; token: string };

export function SecretDialog({ secret, onClose }: { secret: Secret; onClose: () => void }): ReactNode {
  if ('token' in secret) {
    return (
      <Dialog title={`Token for ${secret.owner}`} onClose={onClose}>
        <p>Copy it now. Decklog keeps only its hash, and cannot show it again.</p>
        <Copyable text={secret.token} label="Copy token" />
      </Dialog>
    );
  }
  const { actor, url, expiresAt } = secret;
  return (
    <Dialog title={`Sign-in link for ${actor.id}`} onClose={onClose}>
      <p>
        Whoever scans this code or opens this link can sign in as {actor.id}. It works once, until{' '}
        {dateAndTime(expiresAt)}.
      </p>
      <QrCode text={url} />
      <Copyable text={url} label="Copy link" />
      {LOOPBACK.test(new URL(url).hostname) && (
        <Callout tone="warning">
          This address works only on this machine. For others, start the server with DECKLOG_PUBLIC_URL.
        </Callout>
      )}
    </Dialog>
  );
}
