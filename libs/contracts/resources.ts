import { Type, type Static, type TArray, type TObject, type TSchema } from '@sinclair/typebox';
import { Dollars } from './budgets.js';
import { closed, described, Harness, Id, integer, nullable, oneOf, Time } from './chat/primitives.js';
import { ROLES, TOKEN_SCOPES } from './roles.js';

export const ACTOR_ID_PATTERN = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;

export function itemsOf<S extends TSchema>(item: S): TObject<{ items: TArray<S> }> {
  return closed({ items: Type.Array(item) });
}

export const Actor = closed({ id: Id, role: oneOf(...ROLES) });
export type Actor = Static<typeof Actor>;

export const Person = closed({
  ...Actor.properties,
  name: Type.Optional(Type.String()),
  email: Type.Optional(Type.String()),
});
export type Person = Static<typeof Person>;

/** Git takes both as they are, for a commit's author. */
export const FullName = Type.String({
  pattern: String.raw`^(?=.*[^\s.,:;"'\\])[^<>\x00-\x1f\x7f]{1,100}$`,
  rule: 'must be one line of up to 100 characters, without < or >, and not only punctuation',
});
export const Email = Type.String({
  pattern: String.raw`^[^\s<>@\x00-\x1f\x7f]{1,64}@[^\s<>@\x00-\x1f\x7f]{1,190}$`,
  rule: 'must be an address such as name@example.com',
});

export const NewActor = closed({ ...Actor.properties, token: Type.String() });
export type NewActor = Static<typeof NewActor>;

export const Invitation = closed({ actor: Actor, url: Type.String(), expiresAt: Time });
export type Invitation = Static<typeof Invitation>;

export const TokenInfo = closed({
  id: Id,
  type: oneOf('token', 'browser', 'invitation', 'single-sign-on'),
  label: Type.String(),
  scope: Type.Optional(oneOf(...TOKEN_SCOPES)),
  createdAt: Time,
  expiresAt: nullable(Time),
  lastUsedAt: nullable(
    described(Time, 'Up to an hour early after a restart, or if another server was asked.'),
  ),
  madeBy: Type.String({ description: 'Who made it or, for a browser, the link that signed it in.' }),
  current: Type.Boolean({ description: 'Whether this request was made with it.' }),
});
export type TokenInfo = Static<typeof TokenInfo>;

export const NewToken = closed({ ...TokenInfo.properties, token: Type.String() });
export type NewToken = Static<typeof NewToken>;

const HeldToken = closed({ actor: Id, ...TokenInfo.properties });

/** What removing a person ends. Once that is done, only `toReplace` is left. */
export const Removal = closed({
  id: Id,
  isRemoved: Type.Boolean(),
  credentials: Type.Array(HeldToken, { description: 'Theirs, and all that stem from one that they made.' }),
  toReplace: Type.Array(HeldToken, { description: 'Those of hosts and services, which go on working.' }),
  lockedOut: Type.Array(Id, { description: 'The other people who are left with no credential.' }),
  agents: integer(0),
  tasks: integer(0),
  conversations: described(integer(0), 'Those that they started, which are handed over.'),
  grants: described(integer(0), "In others' conversations."),
  rules: described(integer(0), 'The always-allow rules that they made.'),
});
export type Removal = Static<typeof Removal>;

/** An agent as an admin sees it without a grant. */
export const RunningAgent = closed({
  conversation: Id,
  title: Type.String(),
  creator: Id,
  controller: nullable(Id),
  seat: Id,
  workspace: Id,
  state: oneOf('starting', 'idle', 'working', 'stopping', 'uncertain', 'stopped'),
  lastActivityAt: Time,
});
export type RunningAgent = Static<typeof RunningAgent>;

const readiness = {
  ready: Type.Boolean(),
  problem: nullable(Type.String()),
  remedy: nullable(Type.String()),
};

/** From the strictest to the freest. */
export const POLICY_MODES = ['ask', 'auto-edit', 'sandboxed', 'auto'] as const;
export type PolicyMode = (typeof POLICY_MODES)[number];

export const ConversationPolicy = closed({
  mode: oneOf(...POLICY_MODES),
  modes: Type.Array(oneOf(...POLICY_MODES), { description: 'Those that the controller may switch among.' }),
  planning: Type.Boolean({ description: 'In plan mode the agent only reads, whatever `mode` allows.' }),
});
export type ConversationPolicy = Static<typeof ConversationPolicy>;

export const EmergencyStop = closed({
  isLogged: Type.Boolean({
    description: 'If false, the stop and its proof follow once the log can be written.',
  }),
});

export const THINKING_LEVELS = ['off', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

/** Names only: a server's command, address and headers, and a skill's path, stay on the host. */
export const SeatEquipment = closed({
  thinking: nullable(oneOf(...THINKING_LEVELS)),
  tools: Type.Array(Type.String()),
  mcpServers: Type.Array(Type.String()),
  skills: Type.Array(Type.String()),
});
export type SeatEquipment = Static<typeof SeatEquipment>;

export const CommandInfo = closed({
  name: Type.String(),
  description: Type.String(),
  argumentHint: Type.String(),
});

export const Seat = closed({
  id: Id,
  harness: Harness,
  model: Type.String(),
  models: Type.Optional(Type.Array(Type.String(), { description: 'Those that it permits, its own first.' })),
  thinkingLevels: Type.Optional(Type.Array(oneOf(...THINKING_LEVELS))),
  logins: Type.Optional(Type.Array(Type.String(), { description: 'What it logs in with, by name.' })),
  equipment: SeatEquipment,
  policy: ConversationPolicy.properties.mode,
  worktreePolicy: Type.Optional(
    Type.Unsafe<PolicyMode>({
      ...ConversationPolicy.properties.mode,
      description: 'The mode in which a conversation starts in a worktree, where that is not `policy`.',
    }),
  ),
  policyModes: ConversationPolicy.properties.modes,
  budget: Type.Optional(described(Dollars, 'For each conversation or task that names none.')),
  containment: oneOf('cgroup', 'pid-namespace', 'subreaper', 'none'),
  isolation: oneOf('sandbox', 'mount-namespace', 'other-user', 'unisolated'),
  ...readiness,
});
export type Seat = Static<typeof Seat>;

export const FORGES = ['github', 'gitea'] as const;
export type ForgeKind = (typeof FORGES)[number];

export const Workspace = closed({
  id: Id,
  /** `empty` is a repository with no commit, which has diffs but can have no worktree. */
  git: oneOf('none', 'empty', 'committed'),
  cloned: Type.Optional(Type.Boolean({ description: 'True if it is a git URL, which has only worktrees.' })),
  base: Type.Optional(Type.String({ description: 'The branch that its settings name to start from.' })),
  checks: Type.Optional(Type.Array(Type.String(), { description: 'They must pass before work lands.' })),
  forge: Type.Optional(oneOf(...FORGES)),
  ...readiness,
});
export type Workspace = Static<typeof Workspace>;

export const HostInfo = closed({
  id: Id,
  name: Type.String(),
  actor: nullable(Type.String({ description: "Whose token it has. Null for a server's built-in host." })),
  connected: Type.Boolean(),
  /** When it last came or went. */
  since: Time,
  server: nullable(Type.String({ description: 'The id of the server that it has joined.' })),
  epoch: Type.Integer({ minimum: 1, description: 'Rises each time that it joins.' }),
  agents: Type.Integer({ minimum: 0, description: 'How many are not stopped.' }),
  working: Type.Integer({
    minimum: 0,
    description: 'How many turns and task attempts a restart would cut off.',
  }),
  draining: Type.Boolean(),
  seats: Type.Array(Seat),
  workspaces: Type.Array(Workspace),
});
export type HostInfo = Static<typeof HostInfo>;

export const ReloadOutcome = closed({
  name: Type.String({ description: "A host's name, or the server's." }),
  changes: Type.Array(Type.String()),
  awaitingRestart: Type.Array(Type.String(), {
    description: 'Keys that have changed, and that only a start reads.',
  }),
  problem: nullable(Type.String({ description: 'Why nothing has changed there.' })),
});
export type ReloadOutcome = Static<typeof ReloadOutcome>;

/** The one item of the list `hosts`: what `GET hosts`, `GET seats` and `GET workspaces` would answer. */
export interface HostsOverview {
  /** Empty for anyone but an admin. */
  hosts: HostInfo[];
  seats: Seat[];
  workspaces: Workspace[];
}

export const Usage = closed({
  inputTokens: integer(0),
  outputTokens: integer(0),
  cacheReadTokens: integer(0),
  cacheWriteTokens: integer(0),
  costUsd: Type.Number({ minimum: 0, description: "The harness's own estimate." }),
});
export type Usage = Static<typeof Usage>;

/** One line of `GET /api/v1/streams/:name`. */
export interface StreamLine {
  stream: string;
  revision: number;
  type: string;
  data: unknown;
  metadata: Record<string, unknown>;
  /** Set when `data` is a masked copy of the payload. */
  withheld?: true;
}
