import {
  controllerOf,
  REASONS,
  type Capability,
  type Operation,
  type SessionState,
} from '../../../libs/client/index.js';

const NOT_GRANTED = 'Your access to this conversation does not include that.';

const SENTENCES: Partial<Record<string, string>> = {
  ...REASONS,
  'not-granted': NOT_GRANTED,
};

/** The client gets control of a halted agent by itself for these. */
const WITH_RECOVERY_CONTROL: Operation[] = ['force-stop', 'recover'];

/** Why the server would refuse the operation now, from its `clientView`. Null if it would not. */
export function whyNot(state: SessionState, operation: Operation): string | null {
  if (state.status !== 'live') return 'The server is out of reach.';
  const reason = reasonFor(state, operation);
  const canGetControl =
    WITH_RECOVERY_CONTROL.includes(operation) && reasonFor(state, 'acquire-recovery-control') === null;
  if (reason === null || (reason === 'not-controller' && canGetControl)) return null;
  return SENTENCES[reason] ?? `This is not possible now: ${reason}.`;
}

/** For a controller's acts that go by a route, of which `clientView` says nothing. */
export function whyNotController(state: SessionState, capability: Capability): string | null {
  if (!state.grant?.capabilities.includes(capability)) return NOT_GRANTED;
  return controllerOf(state)?.actor === state.grant.actor ? null : REASONS['not-controller'];
}

export function reasonFor({ view }: SessionState, operation: Operation): string | null {
  return view?.operations.find((offered) => offered.operation === operation)?.reason ?? null;
}

export function hasRunningTurn({ queue, conversationStatus: status }: SessionState): boolean {
  return queue.some(({ state }) => state !== 'queued') || status?.code === 'own-turn';
}
