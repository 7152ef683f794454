import type { Mask } from './mask.js';
import { begunAtEnd } from './secret-forms.js';

const FILLER = '*';

/**
 * Overwrites each secret's UTF-8 with as many asterisks, so that sizes and offsets stay true. Only bytes that may
 * be the start of one are held back for the next chunk.
 */
export async function* maskBytes(
  mask: Mask,
  chunks: AsyncIterable<Buffer | string> | Iterable<Buffer | string>,
  onFound?: () => void,
): AsyncGenerator<Buffer> {
  // As Latin-1, each byte is one character.
  const forms = mask.forms.map((form) => Buffer.from(form).toString('latin1'));
  let held = { original: '', masked: Buffer.alloc(0) };
  for await (const chunk of chunks) {
    const bytes = Buffer.from(chunk);
    const original = held.original + bytes.toString('latin1');
    const masked = Buffer.concat([held.masked, bytes]);
    let cut = original.length;
    for (const form of forms) {
      for (let at = original.indexOf(form); at >= 0; at = original.indexOf(form, at + 1)) {
        masked.fill(FILLER, at, at + form.length);
        onFound?.();
      }
      cut = Math.min(cut, original.length - begunAtEnd(form, original));
    }
    held = { original: original.slice(cut), masked: masked.subarray(cut) };
    yield masked.subarray(0, cut);
  }
  yield held.masked;
}
