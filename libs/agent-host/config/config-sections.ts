import {
  IsArray,
  IsBoolean,
  IsIn,
  IsInt,
  isObject,
  IsObject,
  IsOptional,
  Matches,
  Max,
  Min,
  ValidateBy,
  ValidateIf,
} from 'class-validator';
import {
  ID_PATTERN,
  POLICY_MODES,
  THINKING_LEVELS,
  type PolicyMode,
  type Seat,
  type ThinkingLevel,
} from '../../contracts/index.js';

/** The longest delay that a Node timer can hold. */
const MAX_IDLE_SECONDS = Math.floor((2 ** 31 - 1) / 1000);
const MAX_SETUP_SECONDS = 3600;
const SETUP_SECONDS_RULE = { message: `must be a whole number from 1 to ${MAX_SETUP_SECONDS}` };
const NOT_BLANK = /\S/;

export const HARNESSES: Seat['harness'][] = ['pi', 'claude-code'];

function OneOf(values: readonly string[]): PropertyDecorator {
  return IsIn(values, { message: `must be one of ${values.join(', ')}` });
}

function Text(message: string): PropertyDecorator {
  return Matches(NOT_BLANK, { message });
}

function ListOf(pattern: RegExp, message: string): PropertyDecorator {
  return (target, key) => {
    IsArray({ message })(target, key);
    Matches(pattern, { each: true, message })(target, key);
  };
}

function VariableNames(): PropertyDecorator {
  return ListOf(
    /^(?!DECKLOG_)[A-Za-z_]\w*$/,
    'must be a list of names of environment variables, none of which starts with DECKLOG_',
  );
}

function TextByName(): PropertyDecorator {
  const validate = (value: unknown): boolean =>
    isObject(value) && Object.values(value).every((text) => typeof text === 'string');
  const message = 'must map names to text (a number needs quotes)';
  return ValidateBy({ name: 'textByName', validator: { validate } }, { message });
}

/** An empty `users:` is refused, since it could mean nobody as well as everybody. */
function Users(): PropertyDecorator {
  return (target, key) => {
    ValidateIf((_section, users) => users !== undefined)(target, key);
    ListOf(ID_PATTERN, 'must be a list of actor ids, or left out to admit every member')(target, key);
  };
}

// Each class is one mapping of decklog.yaml. Its fields are the keys that the mapping may have.

export class FileSection {
  @IsOptional()
  @IsObject({ message: 'must map names to seats' })
  seats?: Record<string, unknown> | null = undefined;

  @IsOptional()
  @IsObject({ message: 'must map names to workspaces' })
  workspaces?: Record<string, unknown> | null = undefined;

  @IsOptional()
  @OneOf(['cgroup', 'pid-namespace', 'subreaper', 'none'])
  containment?: Seat['containment'] | null = undefined;

  @IsOptional()
  @Matches(/^\w[\w.-]*$/, { message: 'must be the name of an account, or a uid in quotes' })
  runAs?: string | null = undefined;

  @IsOptional()
  @Text('must be the path of a folder')
  worktrees?: string | null = undefined;

  /** Read by the server, not by a host. */
  @IsOptional()
  @IsObject({ message: 'must map names to webhooks' })
  webhooks?: Record<string, unknown> | null = undefined;
}

export class SeatSection {
  @OneOf(HARNESSES)
  harness: Seat['harness'] | undefined = undefined;

  @IsOptional()
  @Text('must be the name of a model')
  model?: string | null = undefined;

  @IsOptional()
  @Text('must be a path')
  executable?: string | null = undefined;

  policy: unknown = {};

  @IsOptional()
  @OneOf(THINKING_LEVELS)
  thinking?: ThinkingLevel | null = undefined;

  @IsOptional()
  @ListOf(NOT_BLANK, 'must be a list of names of tools')
  tools?: string[] | null = undefined;

  @IsOptional()
  @IsObject({ message: 'must map names to MCP servers' })
  mcpServers?: Record<string, unknown> | null = undefined;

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

  @Max(MAX_IDLE_SECONDS, { message: `must be a whole number from 1 to ${MAX_IDLE_SECONDS}` })
  @Min(1, { message: `must be a whole number from 1 to ${MAX_IDLE_SECONDS}` })
  @IsInt({ message: `must be a whole number from 1 to ${MAX_IDLE_SECONDS}` })
  idleStopSeconds: number = 2 * 60 * 60;
}

export class PolicySection {
  @OneOf(POLICY_MODES)
  mode: PolicyMode = 'ask';

  @IsOptional()
  @ListOf(new RegExp(`^(${POLICY_MODES.join('|')})$`), `must be a list out of ${POLICY_MODES.join(', ')}`)
  modes?: PolicyMode[] | null = undefined;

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

  @IsOptional()
  @Text('must be a shell command')
  setup?: string | null = undefined;

  @Max(MAX_SETUP_SECONDS, SETUP_SECONDS_RULE)
  @Min(1, SETUP_SECONDS_RULE)
  @IsInt(SETUP_SECONDS_RULE)
  setupSeconds: number = 240;

  @Users()
  users?: string[] = undefined;

  @IsOptional()
  @IsObject({ message: 'must map actor ids to viewer, operator or a list of capabilities' })
  grants?: Record<string, unknown> | null = undefined;
}
