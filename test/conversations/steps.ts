import { CAPABILITIES, DecklogError } from '../../libs/contracts/index.js';
import { commandFor, FILE } from './commands.js';
import type { Step } from './given.js';
import type { Scenario } from './scenario.js';

export { given } from './given.js';

export const times = (count: number, step: Step): Step => Array(count).fill(step);

/** An act that comes by a route, not as a `clientRequest`. It is refused with an error's code. */
export const act =
  (perform: (scenario: Scenario) => unknown): Step =>
  (scenario) => {
    try {
      perform(scenario);
    } catch (error) {
      if (error instanceof DecklogError) return error.code;
      throw error;
    }
  };

const decided = (decide): Step =>
  act((scenario) => scenario.decide((state, context) => decide(scenario.rules, state, context)));

export const asks =
  (device, operation, fields = {}, envelope = {}): Step =>
  (scenario) =>
    scenario.request(device, { ...commandFor(scenario, device, operation), ...fields }, envelope);

export const attaches = (device): Step => act((scenario) => scenario.attach(device));
export const resumes = (device, from = device): Step =>
  act((scenario) => scenario.attach(device, scenario.sockets.get(from).connection));
export const drops =
  (device): Step =>
  (scenario) =>
    scenario.drop(device);

export const granted = (actor, capabilities = [...CAPABILITIES], seconds = 86_400): Step =>
  decided((rules, state, context) => {
    const expiresAt = new Date(Date.parse(context.at) + seconds * 1000).toISOString();
    return rules.issueGrant(state, { actor, capabilities, expiresAt }, context);
  });
export const revoked = (actor): Step =>
  decided((rules, state, context) =>
    rules.revokeGrant(state, state.grants.find((grant) => grant.actor === actor)?.id, context),
  );
export const joins = (actor, capabilities?, seconds?): Step => [
  granted(actor, capabilities, seconds),
  attaches(actor),
];

export const amended = (changes): Step =>
  decided((rules, state, context) => rules.amendConversation(state, changes, context));
export const attests = (actor): Step =>
  decided((rules, state, context) =>
    rules.attestStopped(
      rules.requireController(state, actor, 'force-stop', context.at),
      'I looked.',
      context,
    ),
  );
export const sessionReset: Step = decided((rules, state) => rules.resetNativeSession(state));
export const sessionLost: Step = (scenario) => void (scenario.nativeSessionExists = false);

export const dueCommands: Step = (scenario) => scenario.runDueCommands();
/** Moves the clock, but no timer has fired yet. */
export const clockMoves =
  (seconds): Step =>
  (scenario) =>
    void (scenario.now += seconds * 1000);
export const after = (seconds): Step => [clockMoves(seconds), dueCommands];
export const serverRestarts: Step = (scenario) => scenario.restart();

export const reports =
  (type, fields = {}, address = {}): Step =>
  (scenario) =>
    scenario.observe({ type, ...fields }, address);
export const turnReports =
  (type, fields = {}): Step =>
  (scenario) => {
    const item = scenario.all('queueItem').findLast(({ nativeRequest }) => nativeRequest !== null).id;
    scenario.observe({ type, item, ...fields });
  };
const stopReports =
  (type, fields): Step =>
  (scenario) =>
    scenario.observe({ type, stop: scenario.latest('stop').id, ...fields });

export const GONE = { pid: 7, boot: 'boot', startTicks: 1, terminatedAt: '2030-01-01T00:00:00Z' };
export const processesEnd = (fields = {}): Step =>
  stopReports('cohort-ended', { basis: 'cgroup', membershipComplete: true, members: [GONE], ...fields });
export const turnChecked = (turnState, fields = {}): Step =>
  stopReports('turn-checked', { turnState, nativePending: [], ...fields });
export const turnSettles = (outcome = 'finished'): Step => turnReports('turn-settled', { outcome });
export const harnessAsks = (call = 'call', fields = {}): Step =>
  reports('decision-requested', {
    nativeRequest: `ask-${call}`,
    call,
    tool: 'bash',
    dialogForm: 'permission',
    intent: '{"arguments":{"command":"ls"},"tool":"bash"}',
    permissionChanges: [],
    verdicts: {},
    ...fields,
  });

export const active: Step = [reports('harness-ready'), attaches('owner')];
export const controlled: Step = [active, asks('owner', 'takeover')];
export const drafted = (device, text): Step => asks(device, 'create-draft', { text });
export const queued = (device, text): Step => [drafted(device, text), asks(device, 'prompt')];
export const dispatched = (device = 'owner'): Step => [queued(device, 'first'), dueCommands];
export const working = (device = 'owner'): Step => [dispatched(device), turnReports('turn-started')];

export const uploaded = (device): Step => [
  asks(device, 'begin-upload'),
  asks(device, 'append-upload'),
  asks(device, 'complete-upload', {}, { lookups: { receivedDigest: FILE.digest } }),
];
/** Attaches the newest uploads to the newest draft. */
export const attachesFiles =
  (device, count = 1): Step =>
  (scenario) =>
    asks(device, 'update-draft', {
      text: scenario.latest('draft').text,
      attachments: scenario
        .all('upload')
        .slice(-count)
        .map(({ id }) => id),
    })(scenario);

export const confirms = (device, operationToConfirm): Step => [
  asks(device, 'issue-confirmation', { operationToConfirm }),
  asks(device, 'answer-confirmation'),
];
export const confirmed = (device, operation): Step => [confirms(device, operation), asks(device, operation)];
export const forceStopping: Step = [confirmed('owner', 'force-stop'), dueCommands];
export const stopped: Step = [forceStopping, processesEnd()];

export const retries = (attempt): Step =>
  reports('model-retrying', {
    problem: 'Overloaded.',
    code: 'overloaded',
    attempt,
    maxAttempts: 3,
    delayMs: 2000,
  });
