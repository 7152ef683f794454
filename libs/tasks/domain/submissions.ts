import { digestOf } from '../../contracts/digest.js';
import {
  DecklogError,
  isolationFor,
  requirePermitted,
  startingPolicy,
  type Inventory,
  type Isolation,
  type SeatOffer,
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
import { runningAttempt, type HeldTask, type TaskEvent } from './task.js';

const DEFAULT_TIMEOUT_SECONDS = 3600;
const DEFAULT_MAX_ATTEMPTS = 3;

interface Submit {
  id: string;
  submitter: string;
  token?: string | null;
  submission: Submission;
  /** Only what the submitter may use. */
  inventory: Inventory;
  workersAbout: WorkerKind[];
}

/** An idempotency key decides the task's id, so a repeat finds the task already there. */
export function submit(task: HeldTask | null, command: Submit): TaskEvent[] {
  const { id, submitter, token, submission } = command;
  const submissionDigest = digestOf(submission);
  if (!task)
    return [
      {
        type: 'task-submitted',
        id,
        submitter,
        ...(token && { token }),
        submissionDigest,
        ...specify(command),
      },
    ];
  if (task.submissionDigest === submissionDigest) return [];
  throw new DecklogError(
    'conflict',
    `That Idempotency-Key made task ${id}, from a different submission.`,
    'Use a new key for a new task.',
  );
}

/** A running attempt is left to report how it ended, or to lapse. */
export function cancel(task: HeldTask): TaskEvent[] {
  if (task.ending !== null || task.cancelRequestedAt !== null) return [];
  if (runningAttempt(task)) return [{ type: 'cancel-requested' }];
  return [{ type: 'cancel-requested' }, { type: 'task-ended', ending: 'cancelled' }];
}

/** Fills in the defaults. What may mend itself while the task waits is a warning, not a refusal. */
function specify({ submission, inventory, workersAbout }: Submit): { spec: TaskSpec; warnings: string[] } {
  const { title, prompt, kind = 'cli', checks: given = [] } = submission;
  requireUsable(submission);
  const checks = given.length > 0 ? given : [PAYLOAD_CHECK];
  const needsWorkspace =
    kind === 'cli' || submission.workspace !== undefined || checks.some((check) => check !== PAYLOAD_CHECK);
  const seat = kind === 'cli' ? choose('seat', submission.seat, inventory.seats) : null;
  const workspace = needsWorkspace ? choose('workspace', submission.workspace, inventory.workspaces) : null;
  const canIsolate = kind === 'cli' && workspace?.git === 'committed';
  if (kind === 'api' && workspace?.cloned)
    throw new DecklogError(
      'refused',
      `The workspace ${workspace.id} is a git URL, and has no folder for an api task's checks.`,
    );
  const isolation = workspace
    ? isolationFor(workspace, submission, canIsolate ? 'worktree' : 'shared')
    : 'shared';

  const warnings = [
    ...unready('seat', seat),
    ...unready('workspace', workspace),
    ...approvals(seat, isolation),
  ];
  if (seat && workspace?.git === 'empty' && !submission.isolation)
    warnings.push(
      `The workspace ${workspace.id} has no commit yet, so the task gets no worktree and works in its folder.`,
    );
  if (!workersAbout.includes(kind))
    warnings.push(`No ${kind} worker is about. Start one with "decklog worker --kind ${kind}".`);
  return {
    spec: {
      ...{ title, prompt, checks, kind, isolation },
      ...(submission.ref && { ref: submission.ref }),
      workspace: workspace?.id ?? null,
      seat: seat?.id ?? null,
      ...(seat && requirePermitted(seat, submission)),
      timeoutSeconds: submission.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS,
      maxAttempts: submission.maxAttempts ?? DEFAULT_MAX_ATTEMPTS,
    },
    warnings,
  };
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
  isolation, ref 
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
  return [
    `The seat ${seat.id} asks for approvals. The task will wait at each until you take over its conversation and answer.`,
  ];
}
