import { hostname } from 'node:os';
import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import type { Host } from '../../libs/contracts/index.js';
import { within } from '../../libs/contracts/outages.js';
import { Dispatcher, DueCommands, ObservationIntake } from '../../libs/conversations/index.js';
import { passOverUnreadable } from '../../libs/event-log/index.js';
import { BlobStore, Logger } from '../../libs/event-sourcing/index.js';
import { Agents, BUILT_IN_HOST, HostGateway, Hosts, Placements } from '../../libs/hosts/index.js';
import { PeerWatch, Servers } from '../../libs/servers/index.js';

const STOPS_PATIENCE_MS = 15_000;
const FAREWELL_PATIENCE_MS = 2000;

/** The order in which a server takes up its part among the others, and lays it down. */
@Injectable()
export class Hosting implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    private readonly servers: Servers,
    private readonly peers: PeerWatch,
    private readonly hosts: Hosts,
    private readonly gateway: HostGateway,
    private readonly dispatcher: Dispatcher,
    private readonly due: DueCommands,
    private readonly agents: Agents,
    private readonly intake: ObservationIntake,
    private readonly placements: Placements,
    private readonly blobs: BlobStore,
    @Inject(BUILT_IN_HOST) private readonly builtIn: Host | null,
    private readonly log: Logger,
  ) {}

  /** Runs before the port opens, so no client finds admission open on a run that died with the last server. */
  async onApplicationBootstrap(): Promise<void> {
    await this.peers.requireOwnId();
    await this.servers.announceStart();
    await this.peers.start();
    if (this.builtIn) await this.join(this.builtIn).catch(passOverUnreadable);
    this.dispatcher.start();
    await this.due.start();
    this.gateway.shedHostsInOutages();
  }

  /** Only the built-in host's agents end. The other hosts keep theirs, and go to another server or wait. */
  async onModuleDestroy(): Promise<void> {
    this.placements.close();
    this.peers.stop();
    this.gateway.dismissHosts();
    if (this.builtIn)
      await within(STOPS_PATIENCE_MS, this.agents.stopAllOn(this.builtIn.id, 'server-stopping'));
    this.dispatcher.stop();
    this.due.stop();
    this.intake.stopWaitingForLog();
    await this.builtIn?.close();
    await within(FAREWELL_PATIENCE_MS, this.servers.announceStop()).catch((err: unknown) =>
      this.log.warn({ err }, 'The other servers could not be told of this stop'),
    );
  }

  private async join(host: Host): Promise<void> {
    const { id, incarnation } = host;
    host.connect({
      observe: (observation) =>
        this.agents.isFor(id, observation) ? this.intake.observe(id, observation) : Promise.resolve(),
      readAttachment: ({ blob }) => this.blobs.read(blob),
    });
    const arrival = { name: hostname(), actor: null, incarnation, inventory: await host.inventory() };
    const onSuperseded = (): void =>
      this.log.error("Another process has joined as this server's host. Was the data folder copied?");
    this.hosts.resume(await this.hosts.join(id, arrival, { calls: host, onSuperseded }));
  }
}
