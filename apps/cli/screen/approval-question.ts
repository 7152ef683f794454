import type { Approval, SessionState } from '../../../libs/client/index.js';
import { holderOfControl } from '../conversation/control.js';
import { approvalCard } from './approval-card.js';
import type { Size } from './rows.js';

/** Keys that were on their way when a card appeared arrive well within this. */
const READING_TIME_MS = 600;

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
