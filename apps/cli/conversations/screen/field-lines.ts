/** Controls, direction marks, every blank but the plain space, and whatever else is drawn as nothing. */
const HIDDEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Each value in a call's arguments, under its dotted path. */
export function fieldLines(path: string, value: unknown): string[] {
  if (value instanceof Object && Object.keys(value).length > 0) {
    const fields = Array.isArray(value) ? Object.entries(value) : oldBeforeNew(Object.entries(value));
    return fields.flatMap(([key, inner]) => fieldLines(path ? `${path}.${key}` : key, inner));
  }
  const label = `${visible(path || 'arguments')}:`;
  if (typeof value !== 'string' || value === '') return [`${label} ${JSON.stringify(value)}`];
  if (!value.includes('\n')) return [`${label} ${visible(value)}`];
  return [label, ...value.split('\n').map((line) => `  ${visible(line)}`)];
}

/** An intent's keys are sorted, which puts an edit's new text above the text that it replaces. */
function oldBeforeNew(fields: [string, unknown][]): [string, unknown][] {
  const placeOf = (key: string): string => key.replace(/^new(.*)/, 'old$1 new');
  return fields.toSorted(([first], [second]) => placeOf(first).localeCompare(placeOf(second), 'en'));
}

export function visible(text: string): string {
  return text.replace(HIDDEN, (character) => {
    if (character === '\t') return '⟨tab⟩';
    return `⟨U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}⟩`;
  });
}
