import type { Approval, SessionState } from '../../../../libs/client/index.js';
import { destinationIn, replacesFile } from '../../../../libs/contracts/intents.js';
import { parsedObject } from '../../../../libs/contracts/json-values.js';
import { holderOfControl } from '../open-conversation.js';
import { fieldLines, visible } from './field-lines.js';
import { cut, rowsOf, styled, type Size } from './terminal.js';

/** Keys that were on their way when a card appeared arrive well within this. */
export const READING_TIME_MS = 600;

/** Shows one approval at a time, and says when it has been on the screen long enough to be answered. */
export class ApprovalQuestion {
  /** The approval that a line begun now would answer. */
  asked: Approval | undefined;
  private shownDecision: string | undefined;
  private answerable: string | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onAsked: () => void) {}

  showAgain(): void {
    this.shownDecision = undefined;
  }

  /** Gives the rows of a card that is yet to be printed. */
  advance(state: SessionState, size: Size): string[] {
    const [approval] = state.approvals;
    const answerable = holderOfControl(state) === 'here' ? approval : undefined;
    if (answerable?.id !== this.answerable) {
      this.answerable = answerable?.id;
      this.asked = undefined;
      clearTimeout(this.timer);
      this.timer = setTimeout(() => {
        this.asked = answerable;
        this.onAsked();
      }, READING_TIME_MS).unref();
    }
    if (!approval || approval.decision === this.shownDecision) return [];
    this.shownDecision = approval.decision;
    return approvalCard(approval, size);
  }
}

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
  const destination = destinationIn(text);
  const fields = intent ? fieldLines('', intent.arguments ?? intent) : [visible(text)];
  const lines =
    destination === null
      ? fields
      : [
          `The agent wants to connect to ${visible(destination)}`,
          'Allowing it holds until the agent is stopped.',
        ];
  const rows = lines.flatMap((line) =>
    cut(line, width - 2).map((row, index) => styled('yellow', index === 0 ? '│ ' : '↪ ') + row),
  );
  const warnings = [
    ...(rows.length > height - ROWS_BELOW
      ? [`This has ${rows.length} rows. Scroll up to read all of it.`]
      : []),
    ...(replacesFile(text) ? ['This file exists. All that it holds now is replaced.'] : []),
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
