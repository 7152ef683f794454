import type { ReactNode } from 'react';

const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? '⌘' : 'Ctrl';

/** The key that was pressed with Ctrl or ⌘. A key that is held down counts once. */
export function chordOf(
  event: Pick<KeyboardEvent, 'key' | 'ctrlKey' | 'metaKey' | 'altKey' | 'repeat'>,
): string | null {
  return (event.ctrlKey || event.metaKey) && !event.altKey && !event.repeat ? event.key : null;
}

export function Chord({ of }: { of: string }): ReactNode {
  return (
    <span className="chord">
      <kbd>{MODIFIER}</kbd>
      <kbd>{of}</kbd>
    </span>
  );
}
