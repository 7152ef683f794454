import { splitText } from '../contracts/index.js';

/** Mask the text first: half a secret is not found. */
export function shortened(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${splitText(text, maxLength)[0] ?? ''}…`;
}
