import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { WebSocket } from 'ws';
import { DecklogError, type Effect, type RunAddress } from '../../../../libs/contracts/index.js';
import { answerCall, callerOf } from '../../../../libs/contracts/link/call-table.js';
import { HOST_CALLS, type HolderCalls } from '../../../../libs/contracts/link/host-calls.js';
import { NumberedObservationSchema } from '../../../../libs/contracts/link/observations.js';
import {
  HOST_LINK_VERSION,
  Introduction,
  SERVER_CALLS,
  type ServerCalls,
} from '../../../../libs/contracts/link/server-calls.js';
import { requireValid } from '../../../../libs/contracts/validation.js';
import { pendingEffects } from '../../../../libs/conversations/index.js';
import type { BlobStore } from '../../../../libs/event-sourcing/index.js';
import { CallSocket, LinkLost } from '../../../../libs/agent-host/uplink/call-socket.js';
import type { Hold, Hosts } from '../hosts.js';
import type { LiveRuns } from '../live-runs.js';
import type { ObservationIntake } from '../observation-intake.js';
import { outlastOutage } from '../outlast-outage.js';
import type { Reactor } from '../reactor.js';

const ANSWER_PATIENCE_MS = 5000;

export interface HostServices {
  hosts: Hosts;
  runs: LiveRuns;
  reactor: Reactor;
  intake: ObservationIntake;
  blobs: BlobStore;
  log: Logger;
  stopping: AbortSignal;
}

/** The server's end of one link to a host on another machine. The link is one epoch of that host. */
export class HostSession implements ServerCalls {
  readonly ended: Promise<void>;
  private readonly link: CallSocket;
  private readonly log: Logger;
  private joining: Promise<Hold> | undefined;
  private joined: Hold | undefined;

  constructor(
    socket: WebSocket,
    connection: Socket,
    private readonly actor: string,
    private readonly services: HostServices,
  ) {
    this.log = services.log.child({ actor });
    const answer = (method: string, args: unknown[]): Promise<unknown> =>
      answerCall(SERVER_CALLS, this, method, args);
    this.link = new CallSocket(socket, connection, answer, this.log);
    this.ended = this.link.closed.then(() => this.end());
  }

  async join(version: number, introduction: unknown): Promise<number> {
    if (version !== HOST_LINK_VERSION) {
      const problem = `The host speaks version ${version} of the link, and the server version ${HOST_LINK_VERSION}.`;
      throw new DecklogError('upgrade_required', problem, 'Upgrade the older one.');
    }
    if (this.joining) throw new DecklogError('invalid_input', 'A link can join only once.');
    const { hosts, reactor } = this.services;
    const { id, ...arrival } = requireValid(Introduction, introduction, 'introduction');
    const calls: HolderCalls = {
      ...callerOf(HOST_CALLS, this.link.call),
      perform: (effect) => this.perform(effect),
    };
    this.joining = this.requireNoTwin(id, arrival.incarnation).then(() =>
      hosts.join(id, { ...arrival, actor: this.actor }, { calls, onSuperseded: () => this.link.close() }),
    );
    this.joined = await this.joining;
    this.log.info({ host: id, name: arrival.name, epoch: this.joined.epoch }, 'A host has joined');
    // If its last server died, nobody has told the clients yet that the host was away.
    await reactor.settle(id);
    return this.joined.epoch;
  }

  async observe(observations: unknown[]): Promise<string[]> {
    const { id } = this.hold;
    const problems: string[] = [];
    const valid = observations.flatMap((observation) => {
      try {
        const numbered = requireValid(NumberedObservationSchema, observation, 'observation');
        if (this.services.intake.isFor(id, numbered)) return numbered;
        throw new DecklogError('not_found', `This host has no conversation ${numbered.conversation}.`);
      } catch (error) {
        problems.push((error as Error).message);
        return [];
      }
    });
    if (problems.length > 0)
      this.log.error({ host: id, problem: problems[0] }, 'A host sent invalid observations');
    await Promise.all(valid.map((observation) => this.services.intake.observe(id, observation)));
    return problems;
  }

  async resume(running: RunAddress[]): Promise<string[]> {
    const { hosts, runs, reactor } = this.services;
    const { hold } = this;
    hosts.resume(hold);
    await reactor.settle(hold.id);
    const live = new Set(runs.on(hold.id).map(({ binding }) => binding.execution));
    return running.map(({ execution }) => execution).filter((execution) => !live.has(execution));
  }

  async readAttachment(blob: string): Promise<string> {
    const { runs, blobs } = this.services;
    const { id, incarnation } = this.hold;
    const isOwed = runs
      .on(id)
      .flatMap((conversation) => pendingEffects(conversation, incarnation))
      .some((effect) =>
        effect.type === 'start'
          ? effect.history?.blob === blob
          : effect.type === 'prompt' && effect.attachments.some((attachment) => attachment.blob === blob),
      );
    if (!isOwed)
      throw new DecklogError('not_found', 'Nothing that is on its way to this host has that attachment.');
    return (await blobs.readWhole(blob)).toString('base64');
  }

  leave(): Promise<void> {
    return this.services.reactor.stopRunsOn(this.hold.id, 'host-stopping');
  }

  /** A later process takes a host's place, and its agents are stopped. That is for one that has died, not for one that still answers. */
  private async requireNoTwin(id: string, incarnation: string): Promise<void> {
    const { hosts } = this.services;
    const known = hosts.known.get(id);
    if (known?.actor !== this.actor || known.incarnation === incarnation) return;
    const answer = hosts
      .ask(id)
      .inventory()
      .catch(() => null);
    if (!(await Promise.race([answer, delay(ANSWER_PATIENCE_MS, null, { ref: false })]))) return;
    const remedy = 'Stop it first, or use a data folder that is not a copy of its own.';
    throw new DecklogError('conflict', `This host is already running, as ${known.name}.`, remedy);
  }

  private get hold(): Hold {
    if (!this.joined) throw new DecklogError('invalid_input', 'A host must join first.');
    return this.joined;
  }

  /** One that is lost with the link is still owed, so the next epoch hands it over again. */
  private perform(effect: Effect): void {
    this.link.call('perform', [effect]).catch((err: unknown) => {
      if (!(err instanceof LinkLost))
        this.log.error({ err, effect: effect.type }, 'A host refused an effect');
    });
  }

  /** A server that is stopping says so once, for all its hosts. */
  private async end(): Promise<void> {
    const { hosts, stopping } = this.services;
    const hold = await this.joining?.catch(() => undefined);
    if (!hold || stopping.aborted) return;
    this.log.info({ host: hold.id, epoch: hold.epoch }, 'A host has left');
    await outlastOutage(() => hosts.release(hold), stopping).catch((err: unknown) =>
      this.log.warn({ err, host: hold.id }, "A host's leaving could not be recorded"),
    );
  }
}
