// Each schema is one mapping of decklog.yaml. A key's `rule` is what the operator is told of a wrong value.
import {
  Type,
  type Static,
  type TInteger,
  type TNull,
  type TSchema,
  type TUnion,
  type TUnsafe,
} from '@sinclair/typebox';
import {
  Dollars,
  FORGES,
  GitRef,
  Id,
  integer,
  oneOf,
  POLICY_MODES,
  THINKING_LEVELS,
} from '../../contracts/index.js';
import { HARNESSES } from '../harnesses/adapters.js';

/** The longest delay that a Node timer can hold. */
const MAX_IDLE_SECONDS = Math.floor((2 ** 31 - 1) / 1000);
const MAX_SETUP_SECONDS = 3600;
const MAX_CHECK_SECONDS = 24 * 60 * 60;

const NotBlank = Type.String({ pattern: '\\S' });
const Host = Type.String({
  pattern: String.raw`^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-fA-F:]+\])(:[1-9]\d{0,4})?$`,
});
/** Nothing that git or ssh could take for an option, or for a program to run. */
export const GitUrl = Type.String({
  pattern: String.raw`^((https?|ssh|git)://[\w[]|file:///|\w[\w.-]*@\w[\w.-]*:(?![-:]))[^\s?#]+$`,
});
const Names = Type.Record(Type.String(), Type.Unknown());

/** With no fallback, the key must be given. */
export function setting<S extends TSchema>(schema: S, rule: string, fallback?: Static<S>): S {
  return { ...schema, rule, default: fallback };
}

/** A key that may be left out, or left empty. */
function orEmpty<S extends TSchema>(schema: S): TUnion<[S, TNull]> {
  return setting(Type.Union([schema, Type.Null()]), schema.rule as string, null);
}

function choice<const Value extends string>(values: readonly Value[], fallback?: Value): TUnsafe<Value> {
  return setting(oneOf(...values), `must be one of ${values.join(', ')}`, fallback);
}

function count(most: number, fallback?: number): TInteger {
  return setting(integer(1, most), `must be a whole number from 1 to ${most}`, fallback);
}

const variableNames = setting(
  Type.Array(Type.String({ pattern: '^(?!DECKLOG_)[A-Za-z_]\\w*$' })),
  'must be a list of names of environment variables, none of which starts with DECKLOG_',
  [],
);
const textByName = setting(
  Type.Record(Type.String(), Type.String(), { additionalProperties: false }),
  'must map names to text (a number needs quotes)',
  {},
);
const paths = setting(Type.Array(NotBlank), 'must be a list of paths', []);
const commands = setting(Type.Array(NotBlank), 'must be a list of commands', []);
/** An empty `users:` is refused, since it could mean nobody as well as everybody. */
const users = Type.Optional(
  setting(Type.Array(Id), 'must be a list of actor ids, or left out to admit every member'),
);

export const FileSection = Type.Object({
  seats: orEmpty(setting(Names, 'must map names to seats')),
  workspaces: orEmpty(setting(Names, 'must map names to workspaces')),
  containment: orEmpty(choice(['cgroup', 'pid-namespace', 'subreaper', 'none'])),
  runAs: orEmpty(
    setting(Type.String({ pattern: '^\\w[\\w.-]*$' }), 'must be the name of an account, or a uid in quotes'),
  ),
  sandbox: choice(['on', 'off'], 'on'),
  worktrees: orEmpty(setting(NotBlank, 'must be the path of a folder')),
  /** Read by the server, not by a host. */
  webhooks: orEmpty(setting(Names, 'must map names to webhooks')),
});

export const SeatSection = Type.Object({
  harness: choice(HARNESSES),
  model: orEmpty(setting(NotBlank, 'must be the name of a model')),
  models: orEmpty(setting(Type.Array(NotBlank), 'must be a list of names of models')),
  modelsFile: orEmpty(setting(NotBlank, 'must be the path of a models.json')),
  executable: orEmpty(setting(NotBlank, 'must be a path')),
  policy: Type.Unknown({ default: {} }),
  thinking: orEmpty(choice(THINKING_LEVELS)),
  thinkingLevels: setting(
    Type.Array(oneOf(...THINKING_LEVELS)),
    `must be a list out of ${THINKING_LEVELS.join(', ')}`,
    [...THINKING_LEVELS],
  ),
  tools: orEmpty(setting(Type.Array(NotBlank), 'must be a list of names of tools')),
  mcpServers: orEmpty(setting(Names, 'must map names to MCP servers')),
  skills: setting(Type.Array(NotBlank), 'must be a list of paths of folders', []),
  commands: paths,
  subagents: paths,
  env: variableNames,
  secrets: variableNames,
  trustWorkspace: setting(Type.Boolean(), 'must be true or false', false),
  users,
  budget: orEmpty(Dollars),
  idleStopSeconds: count(MAX_IDLE_SECONDS, 2 * 60 * 60),
  sandbox: Type.Unknown({ default: null }),
});
export type SeatSection = Static<typeof SeatSection>;

export const SandboxSection = Type.Object({
  read: paths,
  write: paths,
  network: setting(
    Type.Union([Type.Literal('open'), Type.Array(Host)]),
    'must be open, or a list of hosts such as example.com, "*.example.com" and localhost:5432',
    [],
  ),
  memoryMb: orEmpty(count(2 ** 24)),
  processes: orEmpty(count(2 ** 22)),
});

export const PolicySection = Type.Object({
  mode: orEmpty(choice(POLICY_MODES)),
  modes: orEmpty(
    setting(Type.Array(oneOf(...POLICY_MODES)), `must be a list out of ${POLICY_MODES.join(', ')}`),
  ),
  allow: commands,
  deny: commands,
});

export const StdioServerSection = Type.Object({
  type: choice(['stdio'], 'stdio'),
  command: setting(NotBlank, 'must name a program, unless the server has a url'),
  args: setting(Type.Array(Type.String()), 'must be a list of text (a number needs quotes)', []),
  env: textByName,
});

export const HttpServerSection = Type.Object({
  type: choice(['http'], 'http'),
  url: setting(Type.String({ pattern: '^https?://\\S+$' }), 'must start with http:// or https://'),
  headers: textByName,
});

export const WorkspaceSection = Type.Object({
  path: Type.Optional(setting(NotBlank, 'must be the path of a folder (a lone ~ needs quotes)')),
  url: orEmpty(setting(GitUrl, 'must be a URL of http, https, ssh, git or file, or USER@HOST:PATH')),
  base: orEmpty(setting(GitRef, 'must be the name of a branch')),
  setup: orEmpty(setting(NotBlank, 'must be a shell command')),
  setupSeconds: count(MAX_SETUP_SECONDS, 240),
  checks: commands,
  checkSeconds: count(MAX_CHECK_SECONDS, 1800),
  landers: users,
  forge: Type.Unknown({ default: null }),
  users,
  grants: orEmpty(setting(Names, 'must map actor ids to viewer, operator or a list of capabilities')),
  sandbox: Type.Unknown({ default: null }),
});

export const ForgeSection = Type.Object({
  kind: choice(FORGES),
  /** No seat can pass on a variable with such a name. */
  tokenEnv: setting(
    Type.String({ pattern: '^DECKLOG_\\w+$' }),
    'must name an environment variable that starts with DECKLOG_',
  ),
  repository: orEmpty(setting(NotBlank, 'must be a URL')),
});
