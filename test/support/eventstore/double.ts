import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import gossipService from '@eventstore/db-client/generated/gossip_grpc_pb.js';
import gossip from '@eventstore/db-client/generated/gossip_pb.js';
import operationsService from '@eventstore/db-client/generated/operations_grpc_pb.js';
import operations from '@eventstore/db-client/generated/operations_pb.js';
import featuresService from '@eventstore/db-client/generated/serverfeatures_grpc_pb.js';
import features from '@eventstore/db-client/generated/serverfeatures_pb.js';
import streamsService from '@eventstore/db-client/generated/streams_grpc_pb.js';
import streams from '@eventstore/db-client/generated/streams_pb.js';
import { Server, ServerCredentials, type sendUnaryData, type ServiceDefinition } from '@grpc/grpc-js';
import { serveBatchAppend } from './appends.js';
import { Faults, notLeader, tombstoned } from './faults.js';
import type { Node } from './node.js';
import { serveRead } from './reads.js';
import { Store, type Append } from './store.js';

/** EventStoreDB as its gRPC clients see it: one or more members on loopback, over one log in memory. */
export class EventStoreDouble {
  readonly store = new Store();
  readonly faults = new Faults();
  readonly appends: Append[] = [];
  readonly openCalls: Node['openCalls'] = new Set();
  readonly hung = new Set<number>();
  readonly ports: number[] = [];
  private readonly servers = new Map<number, Server>();
  private leader = 0;
  private replicatedThrough = 0;

  static async start(members = 1): Promise<EventStoreDouble> {
    const double = new EventStoreDouble();
    for (let member = 0; member < members; member++) await double.startMember(member);
    return double;
  }

  get url(): string {
    return this.urlOf(...this.ports.keys());
  }

  urlOf(...members: number[]): string {
    return `esdb://${members.map((member) => `127.0.0.1:${this.ports[member]}`).join(',')}?tls=false`;
  }

  elect(member: number): void {
    this.leader = member;
    this.replicatedThrough = this.store.all.at(-1)!.position;
  }

  /** A member that ran before comes back on the same port. */
  async startMember(member: number): Promise<void> {
    const node = this.nodeOf(member);
    const server = new Server();
    server.addService(streamsService.StreamsService as unknown as ServiceDefinition, {
      batchAppend: serveBatchAppend.bind(null, node),
      read: serveRead.bind(null, node),
      tombstone: ({ request }, answer: sendUnaryData<unknown>) => {
        const name = Buffer.from(request.getOptions().getStreamIdentifier().getStreamName_asU8()).toString();
        if (this.store.tombstoned.has(name)) return answer(tombstoned(name));
        this.store.tombstone(name);
        answer(null, new streams.TombstoneResp());
      },
    });
    server.addService(operationsService.OperationsService as unknown as ServiceDefinition, {
      startScavenge: (_: unknown, answer: sendUnaryData<unknown>) => {
        this.store.scavenge();
        answer(null, new operations.ScavengeResp().setScavengeId(randomUUID()));
      },
    });
    server.addService(featuresService.ServerFeaturesService as unknown as ServiceDefinition, {
      getSupportedMethods: (_: unknown, answer: sendUnaryData<unknown>) => answer(null, supportedMethods()),
    });
    server.addService(gossipService.GossipService as unknown as ServiceDefinition, {
      read: (_: unknown, answer: sendUnaryData<unknown>) => node.isHung() || answer(null, this.clusterInfo()),
    });
    const address = `127.0.0.1:${this.ports[member] ?? 0}`;
    this.ports[member] = await promisify(server.bindAsync.bind(server))(
      address,
      ServerCredentials.createInsecure(),
    );
    this.servers.set(member, server);
  }

  stopMember(member: number): void {
    this.servers.get(member)?.forceShutdown();
    this.servers.delete(member);
  }

  stop(): void {
    for (const member of this.servers.keys()) this.stopMember(member);
  }

  private nodeOf(member: number): Node {
    const { store, faults, appends, openCalls } = this;
    return {
      store,
      faults,
      appends,
      openCalls,
      isHung: () => this.hung.has(member),
      redirect: (metadata) =>
        member !== this.leader && metadata.get('requires-leader')[0] === 'true'
          ? notLeader(this.ports[this.leader]!)
          : undefined,
      hasReplicated: ({ position }) => member === this.leader || position <= this.replicatedThrough,
    };
  }

  private clusterInfo() {
    const { LEADER, FOLLOWER } = gossip.MemberInfo.VNodeState;
    const members = this.ports.map((port, member) =>
      new gossip.MemberInfo()
        .setState(member === this.leader ? LEADER : FOLLOWER)
        .setIsAlive(this.servers.has(member))
        .setHttpEndPoint(new gossip.EndPoint().setAddress('127.0.0.1').setPort(port)),
    );
    return new gossip.ClusterInfo().setMembersList(members);
  }
}

function supportedMethods() {
  const methods = ['read', 'batchappend'].map((name) =>
    new features.SupportedMethod().setServiceName('event_store.client.streams.streams').setMethodName(name),
  );
  return new features.SupportedMethods().setEventStoreServerVersion('24.10.14').setMethodsList(methods);
}
