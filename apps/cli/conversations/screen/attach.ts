import type { Key } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import type { Approval, DecklogClient, Session } from '../../../../libs/client/index.js';
import { controllerOf, hasWork } from '../../../../libs/client/session/state.js';
import { DecklogError } from '../../../../libs/contracts/errors.js';
import { remark, shortId } from '../../terminal/output.js';
import { holderOfControl, takeControl, type OpenConversation } from '../open-conversation.js';
import { act, isVerdict } from './actions.js';
import type { AskedPart } from './agent-question.js';
import { Screen } from './screen.js';
import { Terminal } from './terminal.js';

const AS_PERSON = { keepWatching: true, commands: true };

/** Runs until the person leaves, a signal comes, or the session ends. */
export async function attach(open: OpenConversation, takeOver: boolean): Promise<void> {
  const terminal = new Terminal();
  const session = terminal.isInteractive ? await withControlIfFree(open, takeOver) : open.session;
  const screen = new Screen({ ...open, session }, terminal);

  await new Promise<void>((leave) => {
    const keyboard = new Keyboard(open.client, session, screen, leave);
    terminal.open(
      (text, key) => keyboard.press(text, key),
      () => screen.refresh(),
    );
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => leave());
    process.stdout.once('error', () => leave());
    open.client.withheld$.subscribe(() => screen.dropWithheld());
    session.state$.subscribe({ next: () => screen.refresh(), complete: leave });
  });
  screen.close();
  terminal.close();

  const { status, error, queue } = session.state;
  // A change of role ends one grant and gives another, so access has ended only if attaching anew is refused.
  const next =
    status === 'revoked' && (await open.client.attach(session.conversation, AS_PERSON).catch(() => null));
  if (next) {
    remark('Your access has changed.');
    return attach({ ...open, session: next }, false);
  }
  if (error) throw error;
  if (queue.length > 0)
    remark(`The agent goes on. Come back with: decklog attach ${shortId(session.conversation)}`);
}

/** Continuing one's own abandoned connection keeps its queue, which a takeover would return as drafts. */
async function withControlIfFree({ client, session }: OpenConversation, takeOver: boolean): Promise<Session> {
  const { state } = session;
  const isFree = holderOfControl(state) === 'nobody';
  const abandoned = isFree ? controllerOf(state) : undefined;
  if (abandoned) {
    session.close();
    return client.attach(session.conversation, { ...AS_PERSON, connection: abandoned.id });
  }
  if (takeOver) await takeControl(session, true);
  else if (isFree && state.grant?.capabilities.includes('take-control')) {
    // Someone else may be quicker, and the status line then says who.
    await takeControl(session).catch((error: unknown) => {
      if (!(error instanceof DecklogError)) throw error;
    });
  }
  return session;
}

const PATIENCE_MS = 5000;

/** Turns keys into edits and actions. */
class Keyboard {
  private pasted: string | undefined;
  /** What was being asked when the present line's first key was pressed. Only that can be answered by it. */
  private begunFor: Approval | undefined;
  private begunForPart: AskedPart | undefined;
  private isInterrupting = false;
  /** In order, so that a prompt typed straight after /takeover finds control taken. */
  private readonly actions = new Mutex();

  constructor(
    private readonly client: DecklogClient,
    private readonly session: Session,
    private readonly screen: Screen,
    private readonly leave: () => void,
  ) {}

  press(text: string | undefined, key: Key): void {
    const { composer, question, agentQuestion } = this.screen;
    if (this.pasted !== undefined || key.name === 'paste-start') this.paste(key);
    else if (key.ctrl && key.name === 'c') this.cancel();
    else if (key.ctrl && key.name === 'd' && composer.text === '') this.afterActions(this.leave);
    else if (key.name === 'return' && !key.meta) this.submit();
    else if (key.name === 'tab') void this.screen.suggestions.accept();
    else {
      if (composer.text === '') [this.begunFor, this.begunForPart] = [question.asked, agentQuestion.asked];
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
    if (composer.text === '')
      [this.begunFor, this.begunForPart] = [undefined, this.screen.agentQuestion.asked];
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
    const hasTurn = state.status === 'live' && hasWork(state) && holderOfControl(state) === 'here';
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
    void Promise.race([this.actions.waitForUnlock(), sleep(PATIENCE_MS, undefined, { ref: false })]).then(
      next,
    );
  }

  private submit(): void {
    const { composer, question, agentQuestion } = this.screen;
    const line = composer.take().trimEnd();
    const approval = this.begunFor?.id === question.asked?.id ? question.asked : undefined;
    const hadApproval =
      this.begunFor !== undefined ||
      this.session.state.approvals.length + this.session.state.questions.length > 0;
    const part =
      this.begunForPart === agentQuestion.asked &&
      !/^\/(?!skip$)[a-z-]+(\s|$)/.test(line) &&
      agentQuestion.asked;
    this.begunFor = this.begunForPart = undefined;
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
    void this.actions.runExclusive(async () => {
      const acting = part
        ? agentQuestion.answer(this.session, part, line.trim())
        : act(this.session, line, around);
      await acting.catch((error: unknown) => this.complain(error, isWorthKeeping));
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
