import { commandFor, FILE } from '../commands.js';
import { actorOf, Scenario, type Device, type Rules } from '../scenario.js';
import { attaches, attests, granted, resumes, revoked } from '../steps.js';
import { Ledger } from './ledger.js';
import { SimulatedHost } from './simulated-host.js';
import { throughSnapshot } from './stored-form.js';

/** People, a server and a host around one conversation. */
export class World {
  readonly scenario: Scenario;
  readonly host: SimulatedHost;
  readonly ledger: Ledger;
  private readonly attached = new Set<Device>();
  private lastAdmitted = null;

  constructor(rules: Rules) {
    this.scenario = new Scenario(rules);
    this.host = new SimulatedHost(this.scenario);
    this.ledger = new Ledger(this.scenario, this.host);
  }

  get binding() {
    return this.scenario.latest('binding');
  }

  get controller(): Device | undefined {
    const holders = [...this.scenario.sockets].filter(
      ([, { connection }]) => connection === this.binding.controllerConnection,
    );
    return holders[0]?.[0];
  }

  /** Attaches as a client does: it resumes its connection if it can. Says whether the device is attached. */
  attach(device: Device, from = device) {
    const { sockets } = this.scenario;
    if (from !== device && sockets.has(from) && !resumes(device, from)(this.scenario)) {
      this.attached.delete(from);
      sockets.delete(from);
    } else if (this.attached.has(device)) return true;
    else if ((!sockets.has(device) || resumes(device)(this.scenario)) && attaches(device)(this.scenario))
      return false;
    this.attached.add(device);
    return true;
  }

  drop(device: Device) {
    if (this.attached.delete(device)) this.scenario.drop(device);
  }

  /** Says whether the request was admitted. */
  ask(device: Device, operation, fields = {}, choose?) {
    if (!this.attach(device)) return false;
    const command = { ...commandFor(this.scenario, device, operation, choose), ...fields };
    for (const field of ['text', 'filename'])
      if (field in command) command[field] = this.ledger.secret(device);
    const envelope = { id: this.scenario.fresh('request'), lookups: { receivedDigest: FILE.digest } };
    if (this.ledger.request(device, command, envelope) !== null) return false;
    this.lastAdmitted = [device, command, { ...envelope, target: this.scenario.target }];
    return true;
  }

  confirm(device: Device, operation) {
    return (
      this.ask(device, 'issue-confirmation', { operationToConfirm: operation }) &&
      this.ask(device, 'answer-confirmation') &&
      this.ask(device, operation)
    );
  }

  /** The ledger is not told, so whatever a repeat does counts against the invariants. */
  repeat() {
    if (this.lastAdmitted && this.attach(this.lastAdmitted[0])) this.scenario.request(...this.lastAdmitted);
  }

  /** With no terms, revokes. */
  grant(actor: string, ...terms) {
    const step = terms.length > 0 ? granted(actor, ...terms) : revoked(actor);
    if (step(this.scenario)) return;
    this.ledger.grantEnded(actor);
    for (const device of this.attached) if (actorOf(device) === actor) this.attached.delete(device);
  }

  /** An honest person, who ends the processes by hand first. */
  attest(device: Device) {
    if (!attests(actorOf(device))(this.scenario)) this.host.alive.clear();
  }

  handOverEffects() {
    const { rules, state, host } = this.scenario;
    for (const effect of rules.pendingEffects(state, host.incarnation))
      this.host.take(this.binding.execution, effect);
  }

  /** Runs the server and the host until neither has anything left to do. */
  settle() {
    do {
      this.handOverEffects();
      this.scenario.runDueCommands();
      this.handOverEffects();
      this.ledger.check();
    } while (this.host.flush());
  }

  crash({ reboot }) {
    this.host.crash({ reboot });
    this.attached.clear();
    this.scenario.restart();
    this.scenario.state = throughSnapshot(this.scenario.state);
    this.scenario.feed = throughSnapshot(this.scenario.feed);
  }
}
