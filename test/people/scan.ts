import jsQR from 'jsqr';

const PIXELS_PER_MODULE = 4;

/** Reads a QR code that is drawn in half blocks, white on black, as a camera would. */
export function scanTerminal(output: string): string | undefined {
  const lines = output.split('\n').filter((line) => /^[ ▀▄█]+$/.test(line));
  const rows = lines.flatMap((line) =>
    ['▀█', '▄█'].map((lit) => [...line].map((cell) => lit.includes(cell))),
  );
  const enlarge = <T>(items: T[]): T[] => items.flatMap((item) => Array(PIXELS_PER_MODULE).fill(item));
  const image = enlarge(rows.map(enlarge));
  const pixels = image.flat().flatMap((isLit) => (isLit ? [255, 255, 255, 255] : [0, 0, 0, 255]));
  const options = { inversionAttempts: 'dontInvert' } as const;
  return jsQR(Uint8ClampedArray.from(pixels), image[0].length, image.length, options)?.data;
}
