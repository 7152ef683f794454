import { DecklogClient, type ClientOptions, type Session } from '../../libs/client/index.js';
import { ServerDouble } from './server-double.js';

const cleanUps: (() => unknown)[] = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

interface Pair {
  server: ServerDouble;
  client: DecklogClient;
}

export async function clientWithDouble(options: Partial<ClientOptions> = {}): Promise<Pair> {
  const server = await new ServerDouble().start();
  const client = new DecklogClient({ url: server.url, token: server.token, maxRetryDelayMs: 5, ...options });
  cleanUps.push(
    () => client.close(),
    () => server.stop(),
  );
  return { server, client };
}

export async function sessionWithDouble(records: unknown[] = []): Promise<Pair & { session: Session }> {
  const { server, client } = await clientWithDouble();
  const [session] = await Promise.all([client.attach('c'), server.admit(records)]);
  return { server, client, session };
}
