import { actorOf, type Device, type Scenario } from '../scenario.js';
import type { SimulatedHost } from './simulated-host.js';
import { hold } from './violation.js';

export const ACTORS = ['owner', 'colleague', 'guest'];

const NEEDS_CONTROL = [
  'prompt',
  'edit-queued',
  'cancel-queued',
  'approval',
  'interrupt',
  'force-stop',
  'recover',
];
const PRIVATE_KINDS = ['request', 'receipt', 'confirmation', 'draft', 'frozenPayload'];
const STILL_TO_BE_HAD = ['queued', 'dispatched', 'delivery-unknown', 'dispatch-refused', 'recovery-failed'];
const SECRETS = /secret-of-([a-z]+)-\d+/g;

/** A view cannot foresee these, since they depend on what the request names. */
const ABOUT_ARGUMENTS =
  /^(stale-revision|draft-(not-found|empty)|upload-.*|.*-mismatch|size-exceeded|not-queued|approval-not-pending|choice-unavailable|confirmation-.*|native-session-missing)$/;

/**
 * The oracles. They know what people asked and were answered, what each was sent, and what the host did.
 * They use neither the conversation's state nor its rules.
 */
export class Ledger {
  private controller: { connection: string; actor: string } | null = null;
  /** Each text that its author has neither replaced nor discarded. */
  private readonly kept = new Map<string, string>();
  private readonly approved = new Set<string>();
  private readonly shown = new Map(ACTORS.map((actor) => [actor, new Map()]));

  constructor(
    private readonly scenario: Scenario,
    private readonly host: SimulatedHost,
  ) {
    scenario.onDecision = (records, events) => this.sent(records, events);
  }

  secret(device: Device) {
    return this.scenario.fresh(`secret-of-${actorOf(device)}`);
  }

  /** Sends a request with the current target, from a socket that is attached. */
  request(device: Device, command, envelope) {
    const actor = actorOf(device);
    const { operation } = command;
    const { connection } = this.scenario.sockets.get(device);
    const givenUp = this.textGivenUpBy(actor, command);
    const shown = this.scenario.view(device).operations.find((entry) => entry.operation === operation);

    const refusal = this.scenario.request(device, command, envelope);
    const agrees = shown.enabled
      ? refusal === null || ABOUT_ARGUMENTS.test(refusal)
      : refusal === shown.reason;
    hold('clientView agrees with admission', agrees, { shown, refusal });
    if (refusal) return refusal;

    if (NEEDS_CONTROL.includes(operation))
      hold('one controller', connection === this.controller?.connection, { device, operation });
    if (operation === 'takeover' || operation === 'acquire-recovery-control')
      this.controller = { connection, actor };
    if (command.choice === 'allow') this.approved.add(this.shown.get(actor).get(command.approval).toolCall);
    this.kept.delete(givenUp);
    if (command.text) this.kept.set(command.text, actor);
    return null;
  }

  grantEnded(actor: string) {
    if (this.controller?.actor === actor) this.controller = null;
  }

  check() {
    const { scenario, host } = this;
    const controllers = scenario
      .all('connection')
      .filter(({ mode }) => mode === 'controller')
      .map(({ id }) => id);
    const named = scenario.latest('binding').controllerConnection;
    const rightful = named === null || named === this.controller?.connection;
    hold('one controller', rightful && controllers.join() === (named ?? ''), { controllers, named });

    const live = scenario
      .all('binding')
      .filter(({ state }) => state !== 'stopped')
      .map(({ execution }) => execution);
    const accountedFor = [...host.alive].every((execution) => live.includes(execution));
    hold('one live binding', live.length <= 1 && accountedFor, { live, processes: [...host.alive] });

    const received = host.promptsReceived.map(({ text }) => text);
    hold('no prompt delivered twice', new Set(received).size === received.length, received);

    for (const [text, actor] of this.kept)
      hold('no text lost', received.includes(text) || this.canRetrieve(actor, text), text);

    const logged = scenario
      .all('nativeDecision')
      .filter(({ chosen }) => chosen === 'allow')
      .map(({ toolCall }) => toolCall);
    host.toolsRun.forEach((call, place) => {
      const allowed = (this.approved.has(call) || host.allowedByPolicy.has(call)) && logged.includes(call);
      hold('no tool run without a decision', allowed && host.toolsRun.indexOf(call) === place, call);
    });
  }

  private sent(addressed, events) {
    const published = new Set(this.host.promptsReceived.flatMap(({ text, files }) => [text, ...files]));
    for (const [actor, shown] of this.shown) {
      for (const record of [...this.scenario.rules.visibleTo(actor, addressed), ...events]) {
        shown.set(record.id, record);
        const author = record.kind === 'receipt' ? shown.get(record.request)?.actor : record.actor;
        const foreign = PRIVATE_KINDS.includes(record.kind) && author !== actor;
        const leaks = [...JSON.stringify(record).matchAll(SECRETS)].some(
          ([secret, owner]) => owner !== actor && !published.has(secret),
        );
        hold('nothing private shown to another actor', !foreign && !leaks, { actor, record });
      }
    }
  }

  private textGivenUpBy(actor, { operation, draft, item }) {
    const shown = this.shown.get(actor);
    if (operation === 'edit-queued') return shown.get(shown.get(item)?.frozenPayload)?.text;
    return operation === 'update-draft' || operation === 'discard-draft' ? shown.get(draft)?.text : undefined;
  }

  private canRetrieve(actor, text) {
    const shown = this.shown.get(actor);
    return [...shown.values()].some((record) =>
      record.kind === 'queueItem'
        ? STILL_TO_BE_HAD.includes(record.state) && shown.get(record.frozenPayload)?.text === text
        : record.state === 'unsent' && record.text === text,
    );
  }
}
