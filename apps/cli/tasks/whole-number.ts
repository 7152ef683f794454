import { DecklogError } from '../../../libs/contracts/errors.js';

/** A commander parser for the flag of this name. */
export function wholeNumber(flag: string): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d{0,5}$/.test(text)) return Number(text);
    throw new DecklogError('invalid_input', `${flag} must be a whole number from 1 to 999999.`);
  };
}
