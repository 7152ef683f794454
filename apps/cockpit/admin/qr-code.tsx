import './qr-code.css';
import type { ReactNode } from 'react';
import { encode } from 'uqr';

const QUIET_ZONE_MODULES = 4;

/** Black on white in both themes, since not every camera reads an inverted code. */
export function QrCode({ text }: { text: string }): ReactNode {
  const { size, data } = encode(text, { border: QUIET_ZONE_MODULES, ecc: 'M' });
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : '')));
  return (
    <svg className="qr-code" viewBox={`0 0 ${size} ${size}`} role="img" aria-label="The link as a QR code">
      <path d={squares.join('')} />
    </svg>
  );
}
