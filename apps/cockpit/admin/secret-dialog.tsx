import type { ReactNode } from 'react';
import { Copyable } from '../ui/copy-button.js';
import { Dialog } from '../ui/dialog.js';

export interface Secret {
  kind: 'link' | 'token';
  actor: string;
  text: string;
}

export function SecretDialog({ kind, actor, text, onClose }: Secret & { onClose: () => void }): ReactNode {
  return (
    <Dialog title={`${kind === 'link' ? 'Sign-in link' : 'Token'} for ${actor}`} onClose={onClose}>
      <p>
        {kind === 'link'
          ? `Whoever opens this link is signed in as ${actor}. It works once, and for 15 minutes.`
          : 'Copy it now. Decklog keeps only its hash, and cannot show it again.'}
      </p>
      <Copyable text={text} label={`Copy ${kind}`} />
    </Dialog>
  );
}
