import { isAbsolute, resolve } from 'node:path';
import type { ToolOutcome } from '../../../contracts/index.js';
import type { Question } from '../../observations/gate.js';
import type { OpenCall } from '../../observations/open-calls.js';
import { spellingsOf } from '../../paths.js';
import { SEAT_FOLDER, type Tool } from '../adapter.js';
import { contentText, type DriverPorts } from '../driver.js';
import type { ControlRequest, ToolResultMeta, UserFrame } from './frames.js';
import { askedBy, withAnswers } from './questions.js';

/** Left out are those that would lead out of the run: its own worktrees, schedules, workflows and remote services. */
export const TOOLS: Record<string, Tool> = {
  Bash: { does: 'run', commandKey: 'command' },
  Read: { does: 'read', pathKey: 'file_path' },
  Edit: { does: 'edit', pathKey: 'file_path' },
  Write: { does: 'edit', pathKey: 'file_path', writesWhole: true },
  Glob: { does: 'search', pathKey: 'path', globKey: 'pattern' },
  Grep: { does: 'search', pathKey: 'path', globKey: 'glob' },
  NotebookEdit: { does: 'edit', pathKey: 'notebook_path' },
  WebFetch: { does: 'fetch' },
  WebSearch: { does: 'browse' },
  TodoWrite: { does: 'organise' },
  Agent: { does: 'organise', escapes: ({ isolation }) => isolation !== undefined && 'isolation' },
  SendMessage: { does: 'organise', escapes: ({ to }) => !/^[\w-]+$/.test(String(to)) && 'another session' },
  TaskStop: { does: 'organise' },
  Monitor: { does: 'run', commandKey: 'command' },
  AskUserQuestion: { does: 'organise' },
  // Claude Code takes a seat's skills as a plugin, and calls them `PLUGIN:SKILL`.
  Skill: { does: 'load-skill', skillKey: 'skill', prefix: `${SEAT_FOLDER}:` },
};

/** Claude Code's source is not published, so each plausible reading counts, `..` after a symlink included. */
export function possiblePaths(workspace: string, given: string): string[] | null {
  // Its shell's `cd` lasts, and moves what a relative path means.
  if (!isAbsolute(given)) return null;
  return [given, given.trim()].flatMap((path) => [path, ...spellingsOf(resolve(path), workspace)]);
}

/** Our own words, since the offers themselves hold paths. */
const PERMISSION_CHANGES: Record<string, string> = {
  addRules: 'Always allow calls like this one',
  addDirectories: 'Always allow access to this folder',
  setMode: 'Switch to a mode that asks less',
};

export function questionOf(
  { request_id: id, request }: ControlRequest,
  write: DriverPorts['write'],
): Question {
  const respond = (response: object): void =>
    write({ type: 'control_response', response: { request_id: id, ...response } });
  if (request.subtype !== 'can_use_tool') {
    const reply: Question['reply'] = ({ reason }) => respond({ subtype: 'error', error: reason });
    return { id, call: { id, name: request.subtype }, input: request, form: 'input', reply };
  }
  const changes = request.permission_suggestions?.map(
    ({ type }) => PERMISSION_CHANGES[type] ?? 'Change permissions',
  );
  return {
    id,
    call: { id: request.tool_use_id ?? id, name: request.tool_name ?? '' },
    input: request.input,
    form: request.requires_user_interaction ? 'select' : 'permission',
    permissionChanges: [...new Set(changes)],
    asked: askedBy(request),
    reply: ({ allow, reason, answers }) =>
      respond({
        subtype: 'success',
        response: allow
          ? { behavior: 'allow', updatedInput: answers && withAnswers(request, answers) }
          : { behavior: 'deny', message: reason },
      }),
  };
}

/** Claude Code's own text says that such a call was rejected. */
const INTERRUPTED = 'The call was interrupted while it ran, and may have had effects.';

export function takeToolResults(frame: UserFrame, { transcript, gate }: DriverPorts): void {
  const { uuid, message, tool_result_meta: metas = [], tool_use_result: details } = frame;
  if (typeof message.content === 'string') return;
  const cutShort = typeof details === 'object' && details?.interrupted === true;
  for (const { type, tool_use_id: id = '', content, is_error: isError = false } of message.content) {
    if (type !== 'tool_result') continue;
    const meta = metas.find((candidate) => candidate.id === id);
    const ran = !meta?.non_execution_kind || meta.call_ended === 'stopped_during_run';
    // Of calls that share an id, a denied one can end before an allowed one that was made earlier.
    const call = transcript.calls.find({ id }, ({ allowed }) => allowed === ran);
    gate.withdraw((question) => question.call === call);
    const outcome = cutShort ? 'uncertain' : outcomeOf(call, isError, meta);
    const text = meta?.call_ended === 'stopped_during_run' ? INTERRUPTED : contentText(content);
    transcript.endTool(call, { text, isError, outcome, nativeEntry: uuid });
  }
}

function outcomeOf({ allowed }: OpenCall, isError: boolean, meta?: ToolResultMeta): ToolOutcome {
  if (meta?.call_ended === 'stopped_during_run') return 'uncertain';
  if (meta?.call_ended === 'stopped_before_run' || (isError && !allowed)) return 'not-started';
  return isError && (meta?.call_ended ?? meta?.non_execution_kind) ? 'uncertain' : 'completed';
}

/** After a command, and after any call that failed, Claude Code asks what to tell the model besides. */
export const HOOKS = {
  PostToolUse: [{ matcher: 'Bash', hookCallbackIds: ['sandbox'] }],
  PostToolUseFailure: [{ hookCallbackIds: ['sandbox'] }],
  // A trusted subagent's definition can ask for one. This hook gives no folder, so the call fails.
  WorktreeCreate: [{ hookCallbackIds: ['no-worktree'] }],
};

const NO_WORKTREE =
  'A subagent cannot have a worktree of its own here. Use one whose definition has no isolation.';

interface HookInput {
  hook_event_name: string;
  tool_use_id?: string;
  tool_input?: { file_path?: string };
  tool_response?: { stdout?: string; stderr?: string };
  error?: string;
}

export function answerHook({ request_id, request }: ControlRequest, { write, explain }: DriverPorts): void {
  const {
    hook_event_name: hookEventName,
    tool_use_id = '',
    tool_input,
    tool_response,
    error,
  } = request.input as HookInput;
  // Its own tools do not name the file that they miss.
  const failure = error && `${tool_input?.file_path ?? ''} ${error}`;
  const additionalContext = error?.startsWith('WorktreeCreate')
    ? NO_WORKTREE
    : explain(tool_use_id, failure ?? [tool_response?.stdout, tool_response?.stderr].join('\n'));
  const response = additionalContext ? { hookSpecificOutput: { hookEventName, additionalContext } } : {};
  write({ type: 'control_response', response: { subtype: 'success', request_id, response } });
}
