import type { Approval } from '../../../libs/client/index.js';
import { parsedObject } from '../conversation/wording.js';
import { cut, rowsOf, styled, type Size } from './rows.js';

/** Controls, direction marks, every blank but the plain space, and whatever else is drawn as nothing. */
const HIDDEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** About as many as the footer takes. */
const ROWS_BELOW = 10;

export function canAllow({ choices }: Approval): boolean {
  return choices.some(({ effect, enabled }) => effect === 'allow-once' && enabled);
}

/** Every argument in full. Each row has a gutter, so that no argument can pass for our own words. */
export function approvalCard(approval: Approval, { width, height }: Size): string[] {
  const { text, complete } = approval.intentDisplay;
  const intent = complete ? parsedObject(text) : undefined;
  const tool = typeof intent?.tool === 'string' ? intent.tool : approval.tool;
  const lines = intent ? fieldLines('', intent.arguments ?? intent) : [visible(text)];
  const rows = lines.flatMap((line) =>
    cut(line, width - 2).map((row, index) => styled('yellow', index === 0 ? '│ ' : '↪ ') + row),
  );
  const warnings = [
    ...(rows.length > height - ROWS_BELOW
      ? [`This has ${rows.length} rows. Scroll up to read all of it.`]
      : []),
    ...(complete ? [] : ['This call is too large to show whole, so it can only be denied.']),
    ...(lines.some((line) => line.includes('⟨U+')) ? ['It has hidden characters, shown as ⟨U+…⟩.'] : []),
  ];
  return [
    '',
    ...rowsOf({ text: `Approval needed: ${visible(tool)}`, mark: '┌ ', style: 'yellow' }, width),
    ...rows,
    ...warnings.flatMap((warning) => rowsOf({ text: warning, mark: '! ', style: 'red' }, width)),
    styled('yellow', '└'),
  ];
}

function fieldLines(path: string, value: unknown): string[] {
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

function visible(text: string): string {
  return text.replace(HIDDEN, (character) => {
    if (character === '\t') return '⟨tab⟩';
    return `⟨U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}⟩`;
  });
}
