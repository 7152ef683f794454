import {
  Actor,
  DecklogError,
  isolationFor,
  requirePermitted,
  startingPolicy,
  UNATTENDED_BUDGET_USD,
  type Inventory,
  type Isolation,
  type PolicyMode,
  type SeatOffer,
  type TokenScope,
  type WorkspaceOffer,
} from '../../contracts/index.js';
import {
  PAYLOAD_CHECK,
  requireOneLine,
  RESULT_LIMITS,
  type Submission,
  type TaskSpec,
  type WorkerKind,
} from '../../contracts/tasks/index.js';
import { mayLand } from '../../hosts/index.js';
import type { HeldTask } from './task.js';

const DEFAULT_TIMEOUT_SECONDS = 3600;
const DEFAULT_MAX_ATTEMPTS = 3;
const DEFAULT_FIX_ROUNDS = 3;

export interface Submit {
  id: string;
  submitter: Actor & { scope?: TokenScope };
  token?: string | null;
  submission: Submission;
  /** Only what the submitter may use. */
  inventory: Inventory;
  workersAbout: WorkerKind[];
  /** Those that the submission's `after` names. */
  earlier: HeldTask[];
}

/** Fills in the defaults. What may mend itself while the task waits is a warning, not a refusal. */
export function specify({ submitter, submission, inventory, workersAbout, earlier }: Submit): {
  spec: TaskSpec;
  warnings: string[];
} {
  const { title, prompt, kind = 'cli', checks: given = [], land } = submission;
  const agents = kind === 'cli' ? earlier.filter(({ spec }) => spec.kind === 'cli') : [];
  requireUsable(submission);
  const checks = given.length > 0 ? given : [PAYLOAD_CHECK];
  const needsWorkspace =
    kind === 'cli' || submission.workspace !== undefined || checks.some((check) => check !== PAYLOAD_CHECK);
  const seat = kind === 'cli' ? choose('seat', submission.seat, inventory.seats) : null;
  const workspace = needsWorkspace
    ? choose(
        'workspace',
        submission.workspace ?? agents[0]?.spec.workspace ?? undefined,
        inventory.workspaces,
      )
    : null;
  const canIsolate = kind === 'cli' && workspace?.git === 'committed';
  if (kind === 'api' && workspace?.cloned)
    throw new DecklogError(
      'refused',
      `The workspace ${workspace.id} is a git URL, and has no folder for an api task's checks.`,
    );
  const sources = agents.filter(({ spec }) => spec.workspace === workspace?.id);
  const { ref = sources[0]?.spec.ref } = submission;
  const usual = sources[0]?.spec.isolation ?? (canIsolate ? 'worktree' : 'shared');
  const isolation = workspace ? isolationFor(workspace, submission, usual) : 'shared';
  const apart = sources.find(({ spec }) => spec.isolation !== isolation);
  if (apart)
    throw new DecklogError(
      'refused',
      `It could not start from the work of task ${apart.id}, whose isolation is ${apart.spec.isolation}.`,
      'Give them the same isolation.',
    );
  if (land && isolation !== 'worktree')
    throw new DecklogError(
      'refused',
      'Only a task with a worktree can land.',
      'Choose a git workspace with a commit, and the isolation "worktree".',
    );
  if (land === 'pr' && !workspace?.forge)
    throw new DecklogError(
      'refused',
      'The workspace names no forge, so it can have no pull request.',
      'Ask an admin to set its "forge".',
    );
  if (submitter.scope === 'no-approve')
    requireNeedlessOfApproval(submission, seat && startingPolicy(seat, isolation));

  const warnings = [
    ...unready('seat', seat),
    ...unready('workspace', workspace),
    ...approvals(seat, isolation),
  ];
  if (seat && workspace?.git === 'empty' && !submission.isolation)
    warnings.push(
      `The workspace ${workspace.id} has no commit yet, so the task gets no worktree and works in its folder.`,
    );
  if (land && workspace && !mayLand(submitter, workspace))
    warnings.push(
      `You may not land in ${workspace.id}. Unless that changes, the work will wait for someone who may.`,
    );
  if (!workersAbout.includes(kind))
    warnings.push(`No ${kind} worker is about. Start one with "decklog worker --kind ${kind}".`);
  return {
    spec: {
      ...{ title, prompt, checks, kind, isolation },
      ...(ref && { ref }),
      workspace: workspace?.id ?? null,
      seat: seat?.id ?? null,
      ...(seat && requirePermitted(seat, submission)),
      timeoutSeconds: submission.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS,
      maxAttempts: submission.maxAttempts ?? DEFAULT_MAX_ATTEMPTS,
      fixRounds: submission.fixRounds ?? (kind === 'cli' ? DEFAULT_FIX_ROUNDS : 0),
      budget: submission.budget ?? seat?.budget ?? UNATTENDED_BUDGET_USD,
      after: submission.after ?? [],
      ...(land && { land }),
    },
    warnings,
  };
}

/** A check is a command that nobody approves, so it would be a way round a policy that asks. */
function requireNeedlessOfApproval({ land, checks = [] }: Submission, mode: PolicyMode | null): void {
  if (land)
    throw new DecklogError(
      'forbidden',
      'This token cannot land.',
      'Leave that out, and have a person land it.',
    );
  if (checks.some((check) => check !== PAYLOAD_CHECK) && mode !== 'sandboxed' && mode !== 'auto')
    throw new DecklogError(
      'forbidden',
      'This token cannot approve, so it can give checks only where the agent runs commands unasked.',
      'Choose a seat and an isolation whose policy is "sandboxed" or "auto", or leave the checks out.',
    );
}

/** A check must fit a result, or no worker could ever report it. */
function requireUsable({
  title,
  prompt,
  checks = [],
  kind,
  seat,
  model,
  thinking,
  isolation,
  ref,
  fixRounds,
}: Submission): void {
  requireOneLine('task.title', title);
  if (!prompt.trim()) throw new DecklogError('invalid_input', 'task.prompt is blank');
  if (kind === 'api' && (seat ?? model ?? thinking) !== undefined)
    throw new DecklogError(
      'invalid_input',
      "task.seat, model and thinking are for cli tasks: an api task uses its worker's model",
    );
  if (kind === 'api' && (isolation === 'worktree' || ref))
    throw new DecklogError('invalid_input', 'A worktree is for cli tasks: an api task changes no files');
  if (kind === 'api' && fixRounds)
    throw new DecklogError('invalid_input', 'Fix rounds are for cli tasks: an api task changes no files');
  for (const [index, command] of checks.entries()) {
    requireOneLine(`task.checks.${index}`, command, RESULT_LIMITS.command);
    if (!command.trim()) throw new DecklogError('invalid_input', `task.checks.${index} is blank`);
  }
}

function choose<Offer extends SeatOffer | WorkspaceOffer>(
  kind: string,
  wanted: string | undefined,
  offers: Offer[],
): Offer {
  const offer =
    wanted === undefined
      ? (offers.find(({ ready }) => ready) ?? offers[0])
      : offers.find(({ id }) => id === wanted);
  if (offer) return offer;
  throw new DecklogError(
    'not_found',
    `There is no ${wanted === undefined ? kind : `${kind} ${wanted}`} that you may use.`,
    offers.length > 0 ? `Choose from: ${offers.map(({ id }) => id).join(', ')}.` : 'Ask an admin for one.',
  );
}

function unready(kind: string, offer: SeatOffer | WorkspaceOffer | null): string[] {
  if (!offer || offer.ready) return [];
  return [[`The ${kind} ${offer.id} is not ready.`, offer.problem, offer.remedy].join(' ').trim()];
}

function approvals(seat: SeatOffer | null, isolation: Isolation): string[] {
  if (!seat || ['sandboxed', 'auto'].includes(startingPolicy(seat, isolation))) return [];
  return [`The seat ${seat.id} asks for approvals. The task will wait at each until you answer.`];
}
