export const COMPOSER_ID = 'composer';

/** On a touch screen, focus raises the keyboard over the conversation, and Enter is the only way to a new line. */
export function hasKeyboard(): boolean {
  return matchMedia('(pointer: fine)').matches;
}

export function focusComposer(): void {
  if (hasKeyboard()) document.getElementById(COMPOSER_ID)?.focus();
}
