import type { Definition } from '../adapter.js';
import type { NativePrompt } from '../driver.js';

export function promptFrame(
  uuid: string,
  { text, images, asCommand }: NativePrompt,
  reminders: string[],
): object {
  const content = [
    ...images.map(({ mimeType, base64 }) => ({
      type: 'image',
      source: { type: 'base64', media_type: mimeType, data: base64 },
    })),
    ...[...reminders, text].map((each) => ({ type: 'text', text: each })),
  ];
  return {
    type: 'user',
    uuid,
    // Without this, `/clear` is run, and `@/a/path` sends that file to the model with no approval.
    ...(!asCommand && { client_composed: true }),
    // Otherwise it would be folded into a turn that Claude Code has just begun by itself.
    priority: 'later',
    parent_tool_use_id: null,
    message: { role: 'user', content },
  };
}

/** Whether this one runs in a subagent depends on the model and the thinking level. */
const REVIEW = new Set(['review', 'code-review']);

/**
 * A subagent that a typed command starts has nobody to ask, so each of its calls would be refused. One that the
 * model starts asks as any other does, so the model is told to.
 */
export function asPrompt(name: string, argument: string, definition?: Definition): string | undefined {
  const { header = '', body = '' } = definition ?? {};
  if (definition ? !header.includes('\ncontext: "fork"\n') : !REVIEW.has(name)) return undefined;
  if (/^disable-model-invocation: "?true/m.test(header))
    return `Have a subagent follow this skill, and pass on all of its report. The arguments are: ${argument}\n\n${header}${body}`;
  const call = JSON.stringify({ skill: definition ? name : 'code-review', args: argument });
  return `Call the Skill tool with exactly this input, and pass on all of its result: ${call}`;
}
