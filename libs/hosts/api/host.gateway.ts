import type { Socket } from 'node:net';
import { WebSocketGateway, type OnGatewayConnection } from '@nestjs/websockets';
import type { WebSocket } from 'ws';
import {
  Authenticator,
  keepWatch,
  type AuthenticatedUpgrade,
  type GatewayRules,
} from '../../access/index.js';
import { CallSocket, LinkLost } from '../../agent-host/index.js';
import { DecklogError, type Effect, type RunAddress } from '../../contracts/index.js';
import { answerCall, callerOf } from '../../contracts/link/call-ends.js';
import { HOST_CALLS, type HolderCalls } from '../../contracts/link/host-calls.js';
import { NumberedObservationSchema } from '../../contracts/link/observations.js';
import {
  HOST_LINK_PATH,
  HOST_LINK_VERSION,
  Introduction,
  MAX_LINK_FRAME_BYTES,
  SERVER_CALLS,
  type ServerCalls,
} from '../../contracts/link/server-calls.js';
import { outlastOutage, within } from '../../contracts/outages.js';
import { requireValid } from '../../contracts/validation.js';
import { BlobStore, Logger, Process, Projector } from '../../event-sourcing/index.js';
import { Agents } from '../agents.js';
import { Hosts, type Hold } from '../hosts.js';

const LOG_CHECK_INTERVAL_MS = 2000;

@WebSocketGateway<GatewayRules>({
  path: `/${HOST_LINK_PATH}`,
  roles: ['host'],
  maxPayload: MAX_LINK_FRAME_BYTES,
})
export class HostGateway extends Process implements OnGatewayConnection<WebSocket> {
  private readonly sockets = new Set<WebSocket>();

  constructor(
    readonly hosts: Hosts,
    readonly agents: Agents,
    readonly blobs: BlobStore,
    private readonly authenticator: Authenticator,
    private readonly projector: Projector,
    log: Logger,
  ) {
    super(log);
  }

  handleConnection(socket: WebSocket, { identity, socket: connection }: AuthenticatedUpgrade): void {
    if (this.stopped.aborted) {
      socket.terminate();
      return;
    }
    this.sockets.add(socket);
    void new HostSession(socket, connection, identity.id, this, this.log).ended.then(() =>
      this.sockets.delete(socket),
    );
    keepWatch(socket, identity, this.authenticator);
  }

  /** A server that is cut off from the log would otherwise keep its hosts from one that is not. */
  shedHostsInOutages(): void {
    void this.repeat(
      LOG_CHECK_INTERVAL_MS,
      () => this.sockets.size > 0 && this.projector.reachHead().catch(() => this.closeLinks()),
    );
  }

  dismissHosts(): void {
    this.stop();
    this.closeLinks();
  }

  private closeLinks(): void {
    for (const socket of this.sockets) socket.terminate();
  }
}

const ANSWER_PATIENCE_MS = 5000;

/** The server's end of one link to a host on another machine. The link is one epoch of that host. */
class HostSession implements ServerCalls {
  readonly ended: Promise<void>;
  private readonly link: CallSocket;
  private readonly log: Logger;
  private joining: Promise<Hold> | undefined;
  private joined: Hold | undefined;

  constructor(
    socket: WebSocket,
    connection: Socket,
    private readonly actor: string,
    private readonly services: HostGateway,
    log: Logger,
  ) {
    this.log = log.child({ actor });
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
    const { hosts, agents } = this.services;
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
    await agents.settle(id);
    return this.joined.epoch;
  }

  async observe(observations: unknown[]): Promise<string[]> {
    const { id } = this.hold;
    const problems: string[] = [];
    const valid = observations.flatMap((observation) => {
      try {
        const numbered = requireValid(NumberedObservationSchema, observation, 'observation');
        if (this.services.agents.isFor(id, numbered)) return numbered;
        throw new DecklogError('not_found', `This host has no conversation ${numbered.conversation}.`);
      } catch (error) {
        problems.push((error as Error).message);
        return [];
      }
    });
    if (problems.length > 0)
      this.log.error({ host: id, problem: problems[0] }, 'A host sent invalid observations');
    await Promise.all(valid.map((observation) => this.services.agents.observe(id, observation)));
    return problems;
  }

  async resume(running: RunAddress[]): Promise<string[]> {
    const { hosts, agents } = this.services;
    const { hold } = this;
    hosts.resume(hold);
    await agents.settle(hold.id);
    const live = new Set(agents.runsOn(hold.id));
    return running.map(({ execution }) => execution).filter((execution) => !live.has(execution));
  }

  async readAttachment(blob: string): Promise<string> {
    const { agents, blobs } = this.services;
    if (!agents.needsBlob(this.hold, blob))
      throw new DecklogError('not_found', 'Nothing that is on its way to this host has that attachment.');
    return (await blobs.readWhole(blob)).toString('base64');
  }

  leave(): Promise<void> {
    return this.services.agents.stopAllOn(this.hold.id, 'host-stopping');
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
    if (!(await within(ANSWER_PATIENCE_MS, answer))) return;
    const remedy = 'Stop it first, or use a data folder that is not a copy of its own.';
    throw new DecklogError('conflict', `This host is already running, as ${known.name}.`, remedy);
  }

  private get hold(): Hold {
    if (!this.joined) throw new DecklogError('invalid_input', 'A host must join first.');
    return this.joined;
  }

  /** One that is lost with the link is still pending, so the next epoch hands it over again. */
  private perform(effect: Effect): void {
    this.link.call('perform', [effect]).catch((err: unknown) => {
      if (!(err instanceof LinkLost))
        this.log.error({ err, effect: effect.type }, 'A host refused an effect');
    });
  }

  /** A server that is stopping says so once, for all its hosts. */
  private async end(): Promise<void> {
    const { hosts, stopped: stopping } = this.services;
    const hold = await this.joining?.catch(() => undefined);
    if (!hold || stopping.aborted) return;
    this.log.info({ host: hold.id, epoch: hold.epoch }, 'A host has left');
    await outlastOutage(() => hosts.release(hold), stopping).catch((err: unknown) =>
      this.log.warn({ err, host: hold.id }, "A host's leaving could not be recorded"),
    );
  }
}
