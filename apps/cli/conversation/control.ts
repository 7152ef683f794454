import type { Connection, Session, SessionState } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';

export const TAKE_OVER_FLAG = ['--take-over', 'take control even if another person has it'] as const;

export function controllerOf({ binding, connections }: SessionState): Connection | undefined {
  return connections.find(({ id }) => id === binding?.controllerConnection);
}

/** Control stays with a connection that has left. One's own abandoned connection counts as nobody. */
export function holderOfControl(state: SessionState): 'here' | 'nobody' | 'you-elsewhere' | 'another' {
  const controller = controllerOf(state);
  if (!controller) return 'nobody';
  if (controller.id === state.connection) return 'here';
  if (controller.actor !== state.grant?.actor) return 'another';
  return controller.state === 'connected' ? 'you-elsewhere' : 'nobody';
}

export function requireRightToControl(state: SessionState, takeOver = false): void {
  if (takeOver || holderOfControl(state) !== 'another') return;
  const message = `${controllerOf(state)?.actor ?? 'Another person'} has control of this conversation.`;
  throw new DecklogError('forbidden', message, 'Add --take-over to take it from them.');
}

/** While admission is closed there is no takeover: a force-stop or a recover acquires control itself. */
export async function takeControl(session: Session, takeOver?: boolean): Promise<void> {
  const { state } = session;
  requireRightToControl(state, takeOver);
  if (holderOfControl(state) === 'here' || state.binding?.admission !== 'open') return;
  await session.takeOver();
  await session.until(({ binding }) => binding?.controllerGeneration !== state.binding?.controllerGeneration);
}

/** A route asks only which person has control. Taking it from one's own other connection would empty the queue. */
export async function claimForRoute(session: Session, takeOver?: boolean): Promise<void> {
  if (controllerOf(session.state)?.actor !== session.state.grant?.actor) await takeControl(session, takeOver);
}

export function reasonOf(error: unknown): unknown {
  return (error as { reasonCode?: string } | undefined)?.reasonCode;
}
