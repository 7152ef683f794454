import { Copy } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from './button.js';
import { notify } from './toasts.js';

export function CopyButton({ text, label }: { text: string; label: string }): ReactNode {
  return (
    <Button
      tone="quiet"
      small
      icon={Copy}
      iconOnly="always"
      blocked={isSecureContext ? null : 'Browsers let a page copy only over HTTPS. Select the text instead.'}
      action={() => navigator.clipboard.writeText(text).then(() => notify('Copied.'))}
    >
      {label}
    </Button>
  );
}

/** A command, link or token to take elsewhere. */
export function Copyable({ text, label }: { text: string; label: string }): ReactNode {
  return (
    <div className="copyable">
      <code>{text}</code>
      <CopyButton text={text} label={label} />
    </div>
  );
}
