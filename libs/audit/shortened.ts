import { splitText } from '../contracts/index.js';

/** Mask the text first: a few characters of a secret are not found. */
export function shortened(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${splitText(text, maxLength)[0] ?? ''}…`;
}
