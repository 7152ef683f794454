import { resolve } from 'node:path';
import { plainToInstance, Type } from 'class-transformer';
import {
  IsDefined,
  ValidateIf,
  IsIn,
  IsInt,
  IsOptional,
  IsUrl,
  Matches,
  Max,
  Min,
  validateSync,
} from 'class-validator';
import { DecklogError } from '../contracts/index.js';
import { PERSON_ROLES } from '../contracts/roles.js';
import { USER_FOLDERS } from './local-files.js';

const ISSUER_RULE = 'must be an https URL, or an http one on this machine';
const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];

function Whole(least: number, most: number, message: string): PropertyDecorator {
  const rules = [Type(() => Number), IsInt({ message }), Min(least, { message }), Max(most, { message })];
  return (settings, name) => rules.forEach((rule) => rule(settings, name));
}

const Limit = (): PropertyDecorator => Whole(1, Infinity, 'must be a whole number, 1 or more');

export class Settings {
  @Whole(0, 65_535, 'must be a whole number from 0 to 65535')
  port = 4770;

  @Matches(/^[\w.:-]+$/, { message: 'must be an address, such as 127.0.0.1 or 0.0.0.0' })
  host = '127.0.0.1';

  data: string = USER_FOLDERS.data;
  config?: string;
  /** `NAME=DIR` pairs. */
  workspace: string[] = [];
  eventStoreUrl?: string;
  openLoopbackExecutions = false;

  allowErasure = false;

  @IsOptional()
  @Matches(/^[\x21-\x7e]+$/, { message: 'must be printable ASCII without spaces, to fit a header' })
  adminToken?: string;

  @IsOptional()
  @IsUrl(
    { protocols: ['http', 'https'], require_protocol: true, require_tld: false },
    { message: 'must be a URL, such as https://decklog.example.com' },
  )
  @Matches(/^[^/]*\/\/[^/?#]*\/?$|^[^/]*$/, {
    message: 'must have no path, since Decklog is served at the root of its host',
  })
  publicUrl?: string;

  @IsOptional()
  @IsUrl(
    { protocols: ['http', 'https'], require_protocol: true, require_tld: false, allow_underscores: true },
    { message: 'must be a URL, such as http://10.0.0.5:4770' },
  )
  peerUrl?: string;

  @IsOptional()
  @IsUrl({ require_protocol: true, require_tld: false }, { message: ISSUER_RULE })
  @Matches(/^(https:|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$))/, { message: ISSUER_RULE })
  oidcIssuer?: string;

  @ValidateIf(({ oidcIssuer }: Settings) => oidcIssuer !== undefined)
  @IsDefined({ message: 'is needed with DECKLOG_OIDC_ISSUER' })
  oidcClientId?: string;

  oidcClientSecret?: string;

  @ValidateIf(({ oidcIssuer }: Settings) => oidcIssuer !== undefined)
  @Matches(new RegExp(`^(?:[^,]+=(?:${PERSON_ROLES.join('|')})(?:,|$))+$`), {
    message: `must map groups to roles, as in ops=admin,developers=member. The roles are ${PERSON_ROLES.join(', ')}`,
  })
  oidcRoles?: string;

  oidcGroupsClaim = 'groups';

  @IsIn(LOG_LEVELS, { message: `must be one of ${LOG_LEVELS.join(', ')}` })
  logLevel = 'info';

  @IsIn(['on', 'off'], { message: 'must be on or off' })
  worker = 'on';

  @IsIn(['on', 'off'], { message: 'must be on or off' })
  builtInHost = 'on';

  @Whole(1, 3600, 'must be a whole number of seconds from 1 to 3600')
  taskLeaseSeconds = 30;

  @Limit() maxSockets = 10_000;
  @Limit() maxSocketsPerActor = 2000;
  @Limit() maxRequestsPerSecond = 1000;
  @Limit() maxServiceRequestsPerSecond = 50_000;
  @Limit() maxFailedSignInsPerMinute = 300;
  @Limit() maxStorageMibPerActor = 102_400;
  @Limit() maxAgentsPerHost = 500;
}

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
  const settings = plainToInstance(Settings, Object.fromEntries(given));

  const [problem] = validateSync(settings);
  if (problem) {
    const variables: Record<string, string> = VARIABLES;
    const source =
      problem.property in flags ? `--${problem.property}` : (variables[problem.property] ?? problem.property);
    const [rule] = Object.values(problem.constraints ?? {});
    throw new DecklogError(
      'invalid_input',
      `${source} ${rule ?? 'is not valid'}.`,
      'Correct it, or leave it out for the default.',
    );
  }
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
