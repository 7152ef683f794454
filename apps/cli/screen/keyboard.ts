import type { Key } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Approval, DecklogClient, Session } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { holderOfControl } from '../conversation/control.js';
import { act, isVerdict } from './actions.js';
import type { Screen } from './screen.js';

const PATIENCE_MS = 5000;

/** Turns keys into edits and actions. */
export class Keyboard {
  private pasted: string | undefined;
  /** What was being asked when the present line's first key was pressed. Only that can be answered by it. */
  private begunFor: Approval | undefined;
  private isInterrupting = false;
  private lastAction: Promise<void> = Promise.resolve();

  constructor(
    private readonly client: DecklogClient,
    private readonly session: Session,
    private readonly screen: Screen,
    private readonly leave: () => void,
  ) {}

  press(text: string | undefined, key: Key): void {
    const { composer, question } = this.screen;
    if (this.pasted !== undefined || key.name === 'paste-start') this.paste(key);
    else if (key.ctrl && key.name === 'c') this.cancel();
    else if (key.ctrl && key.name === 'd' && composer.text === '') this.afterActions(this.leave);
    else if (key.name === 'return' && !key.meta) this.submit();
    else {
      if (composer.text === '') this.begunFor = question.asked;
      composer.press(text, key);
    }
    this.screen.refresh();
  }

  private paste({ name, sequence = '' }: Key): void {
    if (name !== 'paste-end') {
      this.pasted = this.pasted === undefined ? '' : this.pasted + sequence;
      return;
    }
    const { composer } = this.screen;
    if (composer.text === '') this.begunFor = undefined;
    composer.insert((this.pasted ?? '').replace(/\r\n?/g, '\n'));
    this.pasted = undefined;
  }

  private cancel(): void {
    const { composer } = this.screen;
    if (this.interrupt()) return;
    if (composer.text !== '') {
      composer.remember(composer.take());
      return;
    }
    this.afterActions(() => {
      if (!this.interrupt()) this.leave();
    });
  }

  /** Tells whether there was a turn to interrupt. */
  private interrupt(): boolean {
    const { state } = this.session;
    const hasTurn = state.status === 'live' && state.queue.length > 0 && holderOfControl(state) === 'here';
    if (!hasTurn || this.isInterrupting) return false;
    this.isInterrupting = true;
    void this.session
      .interrupt()
      .catch((error: unknown) => this.complain(error))
      .finally(() => (this.isInterrupting = false));
    return true;
  }

  /** A line submitted a moment ago is still on its way, but an absent server must not hold anyone here. */
  private afterActions(next: () => void): void {
    void Promise.race([this.lastAction, sleep(PATIENCE_MS, undefined, { ref: false })]).then(next);
  }

  private submit(): void {
    const { composer, question } = this.screen;
    const line = composer.take().trimEnd();
    const approval = this.begunFor?.id === question.asked?.id ? question.asked : undefined;
    const hadApproval = this.begunFor !== undefined || this.session.state.approvals.length > 0;
    this.begunFor = undefined;
    if (line === '') return;
    if (!approval || !isVerdict(line)) composer.remember(line);
    if (line === '/quit') {
      this.afterActions(this.leave);
      return;
    }
    const tell = (text: string): void => this.screen.tell(text, 'dim');
    const around = { client: this.client, approval, hadApproval, tell };
    const isWorthKeeping = !isVerdict(line) && !/^\/[a-z-]+$/.test(line);
    const submitted = { line };
    if (isWorthKeeping) this.screen.sending.add(submitted);
    // In order, so that a prompt typed straight after /takeover finds control taken.
    this.lastAction = this.lastAction
      .then(() => act(this.session, line, around))
      .catch((error: unknown) => this.complain(error, isWorthKeeping))
      .finally(() => {
        // A session that has ended takes the screen with it, which then prints the line.
        if (!this.session.state.error) this.screen.sending.delete(submitted);
        this.screen.refresh();
      });
  }

  private complain(error: unknown, isLineKept = false): void {
    if (!(error instanceof DecklogError)) throw error;
    const kept = isLineKept ? 'Up brings your text back.' : '';
    this.screen.tell(`\n${[error.message, error.suggestion, kept].filter(Boolean).join(' ')}`, 'red');
  }
}
