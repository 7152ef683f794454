import type { Approval } from '../../../libs/client/index.js';
import { parsedObject } from '../conversation/wording.js';
import { fieldLines, visible } from './field-lines.js';
import { cut, rowsOf, styled, type Size } from './rows.js';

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
