import type { Question } from '../../runs/gate.js';
import type { DriverPorts } from '../adapter.js';
import type { ControlRequest } from './frames.js';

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
    const call = { id, name: request.subtype };
    return {
      id,
      call,
      input: request,
      form: 'input',
      reply: ({ reason }) => respond({ subtype: 'error', error: reason }),
    };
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
    reply: ({ allow, reason }) =>
      respond({
        subtype: 'success',
        response: allow ? { behavior: 'allow' } : { behavior: 'deny', message: reason },
      }),
  };
}
