import type { Mask } from './mask.js';

const FILLER = '*';

/**
 * Overwrites each secret's UTF-8 with as many asterisks, so that sizes and offsets stay true. As many bytes as one
 * can have are held back for the next chunk.
 */
export async function* maskBytes(
  mask: Mask,
  chunks: AsyncIterable<Buffer | string> | Iterable<Buffer | string>,
  onFound?: () => void,
): AsyncGenerator<Buffer> {
  let [original, masked, start] = ['', Buffer.alloc(0), true];
  const overwrite = (end: boolean): void => {
    for (const span of mask.inBytes.spansIn(original, { start, end })) {
      masked.fill(FILLER, ...span);
      onFound?.();
    }
  };
  for await (const chunk of chunks) {
    const bytes = Buffer.from(chunk);
    original += bytes.toString('latin1');
    masked = Buffer.concat([masked, bytes]);
    overwrite(false);
    const cut = Math.max(original.length - mask.longestForm, 0);
    yield masked.subarray(0, cut);
    [original, masked, start] = [original.slice(cut), masked.subarray(cut), start && cut === 0];
  }
  overwrite(true);
  yield masked;
}
