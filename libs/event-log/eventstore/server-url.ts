import { DecklogError } from '../../contracts/index.js';

const URL_PARTS = /^(esdb(?:\+discover)?):\/\/(?:([^:]+):(.+)@)?([^@/?]+)\/?(?:\?([^@]*))?$/;
const HOST = /^[\w.-]+(?::(\d+))?$/;
const NAMESPACE = /^\w{1,64}$/;
const HIGHEST_PORT = 65_535;

/** One short round of gossip a call is enough, because calls are retried. The URL may say otherwise. */
const DEFAULT_SETTINGS = 'maxDiscoverAttempts=1&gossipTimeout=2';
/** The adapter's guarantees rest on this, so it comes last and overrides the URL. */
const FIXED_SETTINGS = 'nodePreference=leader';

export interface ServerUrl {
  /** The hosts and ports alone: fit to show. */
  address: string;
  isCluster: boolean;
  /** Holds no credentials, because the client quotes it in its warnings and errors. */
  connectionStringFor(leader: string | undefined): string;
  credentials?: { username: string; password: string };
  /** Goes before the name of every stream, so that installations can share a database. */
  namespace?: string;
}

export function parseServerUrl(url: string): ServerUrl {
  const [, scheme, username, password, address, settings = ''] = URL_PARTS.exec(url.trim()) ?? [];
  if (!scheme || !address) throw malformedUrl('it is not of the form esdb://[USER:PASSWORD@]HOST:PORT');
  if (!address.split(',').every(isHost)) throw malformedUrl('a host or port is not valid');
  const namespace = new URLSearchParams(settings).get('namespace') ?? undefined;
  if (namespace !== undefined && !NAMESPACE.test(namespace))
    throw malformedUrl('a namespace is 1 to 64 letters, digits and underscores');
  const forClient = settings.split('&').filter((setting) => setting && !setting.startsWith('namespace='));
  const query = [DEFAULT_SETTINGS, ...forClient, FIXED_SETTINGS].join('&');
  return {
    address,
    isCluster: scheme !== 'esdb' || address.includes(','),
    namespace,
    connectionStringFor: (leader) => `${leader ? `esdb://${leader}` : `${scheme}://${address}`}?${query}`,
    credentials:
      username && password ? { username: decode(username), password: decode(password) } : undefined,
  };
}

export function malformedUrl(reason: string): DecklogError {
  return new DecklogError(
    'invalid_input',
    `The EventStoreDB URL cannot be used: ${reason}.`,
    'Set DECKLOG_EVENTSTORE_URL like esdb://localhost:2113?tls=false, and percent-encode any user name and password.',
  );
}

function isHost(host: string): boolean {
  const match = HOST.exec(host);
  return match !== null && Number(match[1] ?? 0) <= HIGHEST_PORT;
}

function decode(credential: string): string {
  try {
    return decodeURIComponent(credential);
  } catch {
    throw malformedUrl('the user name or password has a stray "%"');
  }
}
