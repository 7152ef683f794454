import { randomUUID } from 'node:crypto';
import type { Role } from '../../libs/contracts/index.js';
import { nodesOf, startEventStore, throughLossyLink, type TestEventStore } from '../support/eventstore.js';
import { WRITE_TIMEOUT } from '../support/eventstore/faults.js';
import type { LossyLink } from '../support/lossy-link.js';
import { ScriptedModel } from '../support/scripted-model.js';
import { ServerProcess } from '../support/server-process.js';
import type { Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { validatedClient } from '../support/validated-client.js';
import { HostProcess } from './host-process.js';

const MEMBERS = 3;

/** Two servers on one log, and two hosts that know both. Each host starts out on a server of its own. */
export class Cluster {
  model!: ScriptedModel;
  readonly servers: ServerProcess[] = [];
  readonly hosts: HostProcess[] = [];
  /** One for each server. */
  admins!: Person[];
  private store!: TestEventStore;
  /** Unless the log is the double, or a real cluster, whose nodes tell clients their own addresses. */
  private linkToLog?: LossyLink;
  private leader = 0;

  constructor() {
    beforeAll(() => this.start(), 240_000);
    afterAll(async () => {
      await Promise.all(this.hosts.map((host) => host.dispose()));
      await Promise.all(this.servers.map((server) => server.dispose()));
      await this.model?.stop();
      await this.store?.stop();
    });
  }

  async person(server: number, role: Role = 'member'): Promise<Person> {
    const { id, token } = await this.admins[server].createActor({
      id: `${role}-${randomUUID().slice(0, 8)}`,
      role,
    });
    return this.signIn(server, id, token);
  }

  signIn(server: number, id: string, token: string): Person {
    return Object.assign(validatedClient({ url: this.servers[server].url, token }), { id, token });
  }

  /** Resolves once appends have been stored whose answers never came. */
  async loseAppendAnswers(): Promise<void> {
    const { double } = this.store;
    if (!double) return this.disturbRealLog();
    const earlier = double.appends.length;
    double.faults.inject('append', { stored: true, ending: WRITE_TIMEOUT }, 4);
    await until(() => double.appends.length >= earlier + 4);
  }

  /** The old leader dies. With one real node, the servers lose their connections to it as they would then. */
  async changeLeader(): Promise<void> {
    const { double } = this.store;
    if (!double) return this.disturbRealLog();
    double.stopMember(this.leader);
    this.leader = (this.leader + 1) % MEMBERS;
    double.elect(this.leader);
  }

  private async disturbRealLog(): Promise<void> {
    const link = this.linkToLog;
    if (!link) {
      // Only the leader heeds this. It refuses the writes that wait, and calls an election.
      const resign = (node: string) => fetch(`http://${node}/admin/node/resign`, { method: 'POST' });
      return void (await Promise.allSettled(nodesOf(this.store.url).map(resign)));
    }
    const earlier = link.lostBytes;
    link.lose('to-client');
    await until(() => link.lostBytes > earlier);
    link.cut();
  }

  private async start(): Promise<void> {
    this.model = await ScriptedModel.start();
    this.store = await startEventStore(MEMBERS);
    let eventStoreUrl = this.store.url;
    if (!this.store.double && nodesOf(eventStoreUrl).length === 1)
      ({ url: eventStoreUrl, link: this.linkToLog } = await throughLossyLink(eventStoreUrl));
    const startServer = async () =>
      void this.servers.push(
        await ServerProcess.start({
          eventStoreUrl,
          flags: ['--no-host'],
          env: { DECKLOG_TASK_LEASE_SECONDS: '120' },
        }),
      );
    await Promise.all([startServer(), startServer()]);
    this.admins = this.servers.map(({ adminToken }, server) => this.signIn(server, 'admin', adminToken));

    const urls = this.servers.map(({ url }) => url);
    const startHost = async (order: string[]) =>
      void this.hosts.push(await HostProcess.start(this.admins[0], order, this.model.url));
    await Promise.all([startHost(urls), startHost(urls.toReversed())]);
  }
}
