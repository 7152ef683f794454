import type { ReactNode } from 'react';

export function Avatar({ actor }: { actor: string }): ReactNode {
  const hue = Array.from(actor).reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
  return (
    <span className="avatar" style={{ '--hue': hue } as object} data-initial={actor.charAt(0)} aria-hidden />
  );
}
