import { randomBytes } from 'node:crypto';
import { DecklogError } from '../../contracts/index.js';
import type { SeatConfig } from '../config/host-config.js';
import { modelsOf } from '../config/seat-environment.js';
import type { Provider } from '../harnesses/adapter.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import type { Service } from '../sandbox/relay.js';

/** A key goes into no other header, since a provider may quote one that it does not understand. */
const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key', 'cf-aig-authorization'];

interface ModelServices {
  services: Service[];
  /** By model. */
  paths: Map<string, string>;
  /** What the harness is given in place of each key. */
  standIns: Record<string, string>;
  withholds: (variable: string) => boolean;
}

/** One for each address of a seat's models. Each knows only its own keys, so that none can be sent to another. */
export async function modelServices(seat: SeatConfig, env: Record<string, string>): Promise<ModelServices> {
  const byPath = new Map<string, Provider[]>();
  const paths = new Map<string, string>();
  const standIns: Record<string, string> = {};
  for (const model of modelsOf(seat)) {
    const provider = await ADAPTERS[seat.harness].findProvider(model, env, seat.customModels);
    if (!provider) continue;
    const { host, pathname } = requireUrl(provider.url, 'the model');
    // A harness may go by the provider's name in the address.
    const path = `/${host}${pathname.replace(/\/$/, '')}`;
    paths.set(model, path);
    byPath.set(path, [...(byPath.get(path) ?? []), provider]);
    // A harness tells a subscription's token from a key by its mark. It needs a key even where the host signs.
    for (const name of provider.keys.filter((each) => env[each] ?? provider.sign))
      standIns[name] ??=
        `${/sk-ant-[a-z]+/.exec(env[name] ?? '')?.[0] ?? 'key'}-stand-in-${randomBytes(12).toString('hex')}`;
  }
  const providers = [...byPath.values()].flat();
  return {
    paths,
    standIns,
    // The first whose path fits takes a request.
    services: [...byPath]
      .sort(([one], [other]) => other.length - one.length)
      .map(([path, sharing]) => serviceOf(path, sharing, env, standIns)),
    withholds: (variable) => providers.some(({ withheld }) => withheld?.test(variable)),
  };
}

function serviceOf(
  path: string,
  providers: Provider[],
  env: Record<string, string>,
  standIns: Record<string, string>,
): Service {
  const { url, sign } = providers[0] as Provider;
  const names = providers.flatMap(({ keys }) => keys).filter((name) => env[name]);
  const keys = new Map(names.map((name) => [standIns[name], env[name]?.trim() ?? '']));
  const carriers = [
    ...KEY_HEADERS,
    ...providers.flatMap(({ headers = [] }) => headers.map((name) => name.toLowerCase())),
  ];
  const withKey = (value: unknown): string => String(value).replace(/\S+$/, (word) => keys.get(word) ?? word);
  return {
    ...{ url: new URL(url), path, sign },
    secrets: [...keys.values()].filter(({ length }) => length >= 8),
    logIn: (headers) =>
      Object.fromEntries(
        carriers.filter((name) => name in headers).map((name) => [name, withKey(headers[name])]),
      ),
  };
}

export function requireUrl(url: string, owner: string): URL {
  if (/^https?:/.test(url) && URL.canParse(url)) return new URL(url);
  throw new DecklogError(
    'invalid_input',
    `The address of ${owner} is not an http or https URL.`,
    'Correct it.',
  );
}
