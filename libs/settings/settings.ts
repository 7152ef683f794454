import { resolve } from 'node:path';
import { DecklogError } from '../contracts/index.js';
import { PERSON_ROLES } from '../contracts/roles.js';
import { USER_FOLDERS } from './local-files.js';

export class Settings {
  port = 4770;
  host = '127.0.0.1';
  data: string = USER_FOLDERS.data;
  config?: string;
  /** `NAME=DIR` pairs. */
  workspace: string[] = [];
  eventStoreUrl?: string;
  openLoopbackExecutions = false;
  allowErasure = false;
  adminToken?: string;
  publicUrl?: string;
  peerUrl?: string;
  oidcIssuer?: string;
  oidcClientId?: string;
  oidcClientSecret?: string;
  oidcRoles?: string;
  oidcGroupsClaim = 'groups';
  logLevel = 'info';
  worker = 'on';
  builtInHost = 'on';
  taskLeaseSeconds = 30;
  parallelTasks = 4;
  maxSockets = 10_000;
  maxSocketsPerActor = 2000;
  maxRequestsPerSecond = 1000;
  maxServiceRequestsPerSecond = 50_000;
  maxFailedSignInsPerMinute = 300;
  maxStorageMibPerActor = 102_400;
  maxAgentsPerHost = 500;
}

type Rule = [holds: (text: string) => boolean, otherwise: string];

const matching = (pattern: RegExp, otherwise: string): Rule => [(text) => pattern.test(text), otherwise];
const among = (...choices: string[]): Rule => [
  (text) => choices.includes(text),
  `must be ${choices.length > 2 ? `one of ${choices.join(', ')}` : choices.join(' or ')}`,
];
const whole = (least: number, most: number, what: string): Rule => [
  (text) => Number.isInteger(Number(text)) && Number(text) >= least && Number(text) <= most,
  `must be a whole number${what}`,
];
const url = (example: string): Rule => [
  (text) => /^https?:\/\/\S+$/i.test(text) && URL.canParse(text),
  `must be a URL, such as ${example}`,
];

/** A number that has no rule here is a limit. */
const LIMIT = whole(1, Infinity, ', 1 or more');
const RULES: Partial<Record<string, Rule[]>> = {
  port: [whole(0, 65_535, ' from 0 to 65535')],
  host: [matching(/^[\w.:-]+$/, 'must be an address, such as 127.0.0.1 or 0.0.0.0')],
  adminToken: [matching(/^[\x21-\x7e]+$/, 'must be printable ASCII without spaces, to fit a header')],
  publicUrl: [
    url('https://decklog.example.com'),
    matching(/^[^/]*\/\/[^/?#]*\/?$/, 'must have no path, since Decklog is served at the root of its host'),
  ],
  peerUrl: [url('http://10.0.0.5:4770')],
  oidcIssuer: [
    matching(
      /^(https:|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$))/,
      'must be an https URL, or an http one on this machine',
    ),
    url('https://id.example.com'),
  ],
  oidcRoles: [
    matching(
      new RegExp(`^(?:[^,]+=(?:${PERSON_ROLES.join('|')})(?:,|$))+$`),
      `must map groups to roles, as in ops=admin,developers=member. The roles are ${PERSON_ROLES.join(', ')}`,
    ),
  ],
  logLevel: [among('debug', 'info', 'warn', 'error', 'silent')],
  worker: [among('on', 'off')],
  builtInHost: [among('on', 'off')],
  taskLeaseSeconds: [whole(1, 3600, ' of seconds from 1 to 3600')],
};

export type SettingFlags = Partial<
  Record<'port' | 'host' | 'data' | 'config' | 'worker' | 'builtInHost', string>
> & {
  workspace?: string[];
  openLoopbackExecutions?: boolean;
  allowErasure?: boolean;
};

export const VARIABLES = {
  port: 'DECKLOG_PORT',
  host: 'DECKLOG_HOST',
  data: 'DECKLOG_DATA',
  config: 'DECKLOG_CONFIG',
  eventStoreUrl: 'DECKLOG_EVENTSTORE_URL',
  adminToken: 'DECKLOG_ADMIN_TOKEN',
  publicUrl: 'DECKLOG_PUBLIC_URL',
  peerUrl: 'DECKLOG_PEER_URL',
  oidcIssuer: 'DECKLOG_OIDC_ISSUER',
  oidcClientId: 'DECKLOG_OIDC_CLIENT_ID',
  oidcClientSecret: 'DECKLOG_OIDC_CLIENT_SECRET',
  oidcRoles: 'DECKLOG_OIDC_ROLES',
  oidcGroupsClaim: 'DECKLOG_OIDC_GROUPS_CLAIM',
  builtInHost: 'DECKLOG_BUILT_IN_HOST',
  logLevel: 'DECKLOG_LOG_LEVEL',
  worker: 'DECKLOG_BUILT_IN_WORKER',
  taskLeaseSeconds: 'DECKLOG_TASK_LEASE_SECONDS',
  parallelTasks: 'DECKLOG_PARALLEL_TASKS',
  maxSockets: 'DECKLOG_MAX_SOCKETS',
  maxSocketsPerActor: 'DECKLOG_MAX_SOCKETS_PER_ACTOR',
  maxRequestsPerSecond: 'DECKLOG_MAX_REQUESTS_PER_SECOND',
  maxServiceRequestsPerSecond: 'DECKLOG_MAX_SERVICE_REQUESTS_PER_SECOND',
  maxFailedSignInsPerMinute: 'DECKLOG_MAX_FAILED_SIGN_INS_PER_MINUTE',
  maxStorageMibPerActor: 'DECKLOG_MAX_STORAGE_MIB_PER_ACTOR',
  maxAgentsPerHost: 'DECKLOG_MAX_AGENTS_PER_HOST',
};

/** Flags win over variables. An empty value counts as unset, which is how Compose passes one that is. */
export function readSettings(flags: SettingFlags, env: NodeJS.ProcessEnv): Settings {
  const fromVariables = Object.entries(VARIABLES).map(
    ([name, variable]) => [name, env[variable]?.trim()] as const,
  );
  const given = [...fromVariables, ...Object.entries(flags)].filter(([, value]) => value);
  const settings = new Settings();
  const fault = (name: string, problem: string): DecklogError => {
    const source = name in flags ? `--${name}` : VARIABLES[name as keyof typeof VARIABLES];
    return new DecklogError(
      'invalid_input',
      `${source} ${problem}.`,
      'Correct it, or leave it out for the default.',
    );
  };

  for (const [name, value] of new Map(given)) {
    const isNumber = typeof settings[name as keyof Settings] === 'number';
    const broken = (RULES[name] ?? (isNumber ? [LIMIT] : [])).find(([holds]) => !holds(String(value)));
    if (broken) throw fault(name, broken[1]);
    Object.assign(settings, { [name]: isNumber ? Number(value) : value });
  }
  for (const name of ['oidcClientId', 'oidcRoles'] as const)
    if (settings.oidcIssuer && !settings[name]) throw fault(name, 'is needed with DECKLOG_OIDC_ISSUER');
  if (settings.openLoopbackExecutions && settings.publicUrl !== undefined) {
    throw new DecklogError(
      'invalid_input',
      '--open-loopback-executions cannot go with DECKLOG_PUBLIC_URL: a proxy can make anyone look local.',
      'Give the reporters a token with the role service.',
    );
  }
  settings.data = resolve(settings.data);
  return settings;
}
