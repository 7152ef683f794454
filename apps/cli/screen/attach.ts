import type { Session } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { controllerOf, holderOfControl, takeControl } from '../conversation/control.js';
import { shortId, type OpenConversation } from '../conversation/open-conversation.js';
import { remark } from '../conversation/wording.js';
import { Keyboard } from './keyboard.js';
import { Screen } from './screen.js';
import { Terminal } from './terminal.js';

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

  const { error, queue } = session.state;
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
    return client.attach(session.conversation, { connection: abandoned.id, keepWatching: true });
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
