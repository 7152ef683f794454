import { IsBoolean, IsIn, isInt, isObject, IsObject, Matches, ValidateBy } from 'class-validator';
import {
  ID_PATTERN,
  POLICY_MODES,
  THINKING_LEVELS,
  type PolicyMode,
  type Seat,
  type ThinkingLevel,
} from '../../contracts/index.js';
import { HARNESSES } from '../harnesses/adapters.js';

/** The longest delay that a Node timer can hold. */
const MAX_IDLE_SECONDS = Math.floor((2 ** 31 - 1) / 1000);
const MAX_SETUP_SECONDS = 3600;
const NOT_BLANK = /\S/;
const HOST = /^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:]+\])(:[1-9]\d{0,4})?$/i;

function OneOf(values: readonly string[]): PropertyDecorator {
  return IsIn(values, { message: `must be one of ${values.join(', ')}` });
}

function Text(message: string): PropertyDecorator {
  return Matches(NOT_BLANK, { message });
}

function Satisfies(validate: (value: unknown) => boolean, message: string): PropertyDecorator {
  return ValidateBy({ name: 'satisfies', validator: { validate } }, { message });
}

function isListOf(pattern: RegExp, value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item === 'string' && pattern.test(item));
}

function ListOf(pattern: RegExp, message: string): PropertyDecorator {
  return Satisfies((value) => isListOf(pattern, value), message);
}

function Count(most: number): PropertyDecorator {
  const fits = (value: unknown): boolean => isInt(value) && Number(value) >= 1 && Number(value) <= most;
  return Satisfies(fits, `must be a whole number from 1 to ${most}`);
}

function VariableNames(): PropertyDecorator {
  const message = 'must be a list of names of environment variables, none of which starts with DECKLOG_';
  return ListOf(/^(?!DECKLOG_)[A-Za-z_]\w*$/, message);
}

function TextByName(): PropertyDecorator {
  const fits = (value: unknown): boolean => isObject(value) && isListOf(/^/, Object.values(value));
  return Satisfies(fits, 'must map names to text (a number needs quotes)');
}

/** An empty `users:` is refused, since it could mean nobody as well as everybody. */
function Users(): PropertyDecorator {
  const message = 'must be a list of actor ids, or left out to admit every member';
  return Satisfies((users) => users === undefined || isListOf(ID_PATTERN, users), message);
}

// Each class is one mapping of decklog.yaml. Its fields are the keys that the mapping may have, and
// one that starts as null may be left empty.

export class FileSection {
  @IsObject({ message: 'must map names to seats' })
  seats: Record<string, unknown> | null = null;

  @IsObject({ message: 'must map names to workspaces' })
  workspaces: Record<string, unknown> | null = null;

  @OneOf(['cgroup', 'pid-namespace', 'subreaper', 'none'])
  containment: Seat['containment'] | null = null;

  @Matches(/^\w[\w.-]*$/, { message: 'must be the name of an account, or a uid in quotes' })
  runAs: string | null = null;

  @OneOf(['on', 'off'])
  sandbox: 'on' | 'off' = 'on';

  @Text('must be the path of a folder')
  worktrees: string | null = null;

  /** Read by the server, not by a host. */
  @IsObject({ message: 'must map names to webhooks' })
  webhooks: Record<string, unknown> | null = null;
}

export class SeatSection {
  @OneOf(HARNESSES)
  harness: Seat['harness'] | undefined = undefined;

  @Text('must be the name of a model')
  model: string | null = null;

  @Text('must be a path')
  executable: string | null = null;

  policy: unknown = {};

  @OneOf(THINKING_LEVELS)
  thinking: ThinkingLevel | null = null;

  @ListOf(NOT_BLANK, 'must be a list of names of tools')
  tools: string[] | null = null;

  @IsObject({ message: 'must map names to MCP servers' })
  mcpServers: Record<string, unknown> | null = null;

  @ListOf(NOT_BLANK, 'must be a list of paths of folders')
  skills: string[] = [];

  @VariableNames()
  env: string[] = [];

  @VariableNames()
  secrets: string[] = [];

  @IsBoolean({ message: 'must be true or false' })
  trustWorkspace: boolean = false;

  @Users()
  users?: string[] = undefined;

  @Count(MAX_IDLE_SECONDS)
  idleStopSeconds: number = 2 * 60 * 60;

  sandbox: unknown = null;
}

export class SandboxSection {
  @ListOf(NOT_BLANK, 'must be a list of paths')
  read: string[] = [];

  @ListOf(NOT_BLANK, 'must be a list of paths')
  write: string[] = [];

  @Satisfies(
    (value) => value === 'open' || isListOf(HOST, value),
    'must be open, or a list of hosts such as example.com, "*.example.com" and localhost:5432',
  )
  network: string[] | 'open' = [];

  @Count(2 ** 24)
  memoryMb: number | null = null;

  @Count(2 ** 22)
  processes: number | null = null;
}

export class PolicySection {
  @OneOf(POLICY_MODES)
  mode: PolicyMode | null = null;

  @ListOf(new RegExp(`^(${POLICY_MODES.join('|')})$`), `must be a list out of ${POLICY_MODES.join(', ')}`)
  modes: PolicyMode[] | null = null;

  @ListOf(NOT_BLANK, 'must be a list of commands')
  allow: string[] = [];

  @ListOf(NOT_BLANK, 'must be a list of commands')
  deny: string[] = [];
}

export class StdioServerSection {
  @OneOf(['stdio'])
  type = 'stdio' as const;

  @Text('must name a program, unless the server has a url')
  command: string = '';

  @ListOf(/^/, 'must be a list of text (a number needs quotes)')
  args: string[] = [];

  @TextByName()
  env: Record<string, string> = {};
}

export class HttpServerSection {
  @OneOf(['http'])
  type = 'http' as const;

  @Matches(/^https?:\/\/\S+$/, { message: 'must start with http:// or https://' })
  url: string = '';

  @TextByName()
  headers: Record<string, string> = {};
}

export class WorkspaceSection {
  @Text('must be the path of a folder (a lone ~ needs quotes)')
  path: string = '';

  @Text('must be a shell command')
  setup: string | null = null;

  @Count(MAX_SETUP_SECONDS)
  setupSeconds: number = 240;

  @Users()
  users?: string[] = undefined;

  @IsObject({ message: 'must map actor ids to viewer, operator or a list of capabilities' })
  grants: Record<string, unknown> | null = null;

  sandbox: unknown = null;
}
