import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { EventStoreDouble } from './eventstore/double.js';
import { LossyLink } from './lossy-link.js';

const IMAGE = 'eventstore/eventstore:24.10.14';
const PORT = 2113;
const DOCKER_SOCKETS = ['/var/run/docker.sock', `${homedir()}/.docker/run/docker.sock`];

export interface TestEventStore {
  url: string;
  description: string;
  /** Unless the server is a real one. */
  double?: EventStoreDouble;
  stop(): Promise<void>;
}

/** A real server if there is one to be had, else the double. Either way the log is empty. */
export async function startEventStore(membersOfDouble = 1): Promise<TestEventStore> {
  const store = givenServer() ?? (await startContainer()) ?? (await startDoubleInstead(membersOfDouble));
  process.stderr.write(`EventStoreDB under test: ${store.description}\n`);
  return store;
}

export function inNewNamespace(url: string): string {
  return `${url}${url.includes('?') ? '&' : '?'}namespace=test_${randomBytes(6).toString('hex')}`;
}

export function mayHaveRealServer(): boolean {
  const { DECKLOG_TEST_EVENTSTORE_URL, DOCKER_HOST } = process.env;
  return Boolean(DECKLOG_TEST_EVENTSTORE_URL || DOCKER_HOST) || DOCKER_SOCKETS.some(existsSync);
}

/** Each as `HOST:PORT`. */
export function nodesOf(url = ''): string[] {
  return /([^/@?]*)\/?(\?|$)/.exec(url)![1]!.split(',');
}

/** A real server takes no faults, so they are made on the way to it. It must be one node, without TLS. */
export async function throughLossyLink(url: string): Promise<{ url: string; link: LossyLink }> {
  const link = await LossyLink.to(url);
  return { url: url.replace(new URL(url).host, new URL(link.url).host), link };
}

function givenServer(): TestEventStore | undefined {
  const url = process.env.DECKLOG_TEST_EVENTSTORE_URL;
  if (!url) return undefined;
  return {
    url: inNewNamespace(url),
    description: 'the server at DECKLOG_TEST_EVENTSTORE_URL',
    stop: async () => {},
  };
}

async function startContainer(): Promise<TestEventStore | undefined> {
  // testcontainers takes seconds to load, which a machine with no sign of Docker is spared.
  if (!mayHaveRealServer()) return undefined;
  const { GenericContainer, Wait, getContainerRuntimeClient } = await import('testcontainers');
  if (!(await getContainerRuntimeClient().catch(() => undefined))) return undefined;
  const container = await new GenericContainer(IMAGE)
    .withPlatform('linux/amd64')
    .withEnvironment({
      EVENTSTORE_CLUSTER_SIZE: '1',
      EVENTSTORE_INSECURE: 'true',
      EVENTSTORE_TELEMETRY_OPTOUT: 'true',
    })
    // Podman binds every port that the image declares, and testcontainers then waits for each.
    .withExposedPorts(PORT, 1112, 1113)
    .withWaitStrategy(Wait.forHttp('/health/live', PORT).forStatusCode(204))
    .withStartupTimeout(100_000)
    .start();
  return {
    url: `esdb://${container.getHost()}:${container.getMappedPort(PORT)}?tls=false`,
    description: `a real server, ${IMAGE} in Docker`,
    stop: async () => void (await container.stop()),
  };
}

function startDoubleInstead(members: number): Promise<TestEventStore> {
  if (process.env.DECKLOG_TEST_REQUIRE_EVENTSTORE)
    throw new Error(
      'DECKLOG_TEST_REQUIRE_EVENTSTORE is set, but no Docker engine answers and no URL is given.',
    );
  return startDouble(members);
}

export async function startDouble(members = 1): Promise<TestEventStore> {
  const double = await EventStoreDouble.start(members);
  return {
    double,
    url: double.url,
    description: 'the gRPC double, not a real server',
    stop: async () => double.stop(),
  };
}
