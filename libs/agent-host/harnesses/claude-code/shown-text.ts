import { plainLines } from '../../../contracts/executions/text.js';
import { notices, prompts, type NativeMessage, type Showing } from '../history-format.js';

/** What Claude Code adds for the model, and does not show. */
const UNSHOWN = `system-reminder local-command-caveat ide_opened_file ide_selection ide_diagnostics tick
  command-message command-args command-contents skill-format bash-exit-code`;
const OUTPUT = 'local-command-stdout local-command-stderr bash-stdout bash-stderr user-prompt-submit-hook';
const NEWS = `task-notification teammate-message agent-message cross-session-message coordinator-relay channel
  remote-review`;
const TYPED = 'command-name bash-input user-memory-input';
const [UNSHOWN_TAGS, NEWS_TAGS] = [new Set(UNSHOWN.split(/\s+/)), new Set(NEWS.split(/\s+/))];
const TAGS = [UNSHOWN, OUTPUT, NEWS, TYPED].join(' ').split(/\s+/);
const LEADING_ELEMENTS = new RegExp(`\\s*<(${TAGS.join('|')})(?: [^>]*)?>([^]*?)</\\1>`, 'gy');
const PASTE_MARKS = /^<\/?pasted_content id="[^"\n]*">(\n|$)/gm;
const INTERRUPTION = /^\[(Request interrupted|This turn ended before)[^\]]*\]$/;
const NOTHING_SAID = '(no content)';

/**
 * Claude Code files much under `user` that nobody typed, and wraps it in tags. Only tags that lead a text count:
 * further on, they are something that a person is talking about. `origin` is the row's, in the versions that have one.
 */
export function claudeText(text: string, origin: string | undefined): NativeMessage[] | undefined {
  const elements = [...text.matchAll(LEADING_ELEMENTS)];
  const rest = text.slice(elements.reduce((length, [whole]) => length + whole.length, 0)).trim();
  const isNews = elements.some(([, tag = '']) => NEWS_TAGS.has(tag));
  if (isNews && origin === 'human') return undefined;
  const isTyped = (origin ?? 'human') === 'human' && !INTERRUPTION.test(text);
  if (elements.length === 0) {
    if (!isTyped) return notices(bodyOf('summary', text) ?? text);
    const unmarked = text.replace(PASTE_MARKS, '');
    return unmarked === text ? undefined : prompts(unmarked.trim());
  }
  const shown = elements.flatMap(([, tag = '', body = '']) => shownElement(tag, body, text));
  // What follows news tells the model what to do about it.
  return isNews ? shown : [...shown, ...(claudeText(rest, origin) ?? prompts(rest))];
}

function shownElement(tag: string, body: string, text: string): NativeMessage[] {
  switch (tag) {
    case 'command-name': {
      const command = `${body.replace(/^\/?/, '/')} ${bodyOf('command-args', text) ?? ''}`.trim();
      // A command that is a prompt for the model has its message first. The others only work Claude Code itself.
      return text.trimStart().startsWith('<command-message>') ? prompts(command) : notices(command);
    }
    case 'bash-input':
      return prompts(`! ${body.trim()}`);
    case 'user-memory-input':
      return prompts(`# ${body.trim()}`);
    case 'task-notification':
      return notices(unescaped(bodyOf('summary', body) ?? body.replace(/<[^<>]*>/g, '').trim()));
    default: {
      const output = plainLines(tag.startsWith('bash-') ? unescaped(body) : body)
        .replace(/^\n+/, '')
        .trimEnd();
      return UNSHOWN_TAGS.has(tag) || output === NOTHING_SAID ? [] : notices(output);
    }
  }
}

/** Claude Code writes these itself, where a turn needs an answer and has none. */
export const claudeReply: Showing = (text) =>
  text === NOTHING_SAID || text === 'No response requested.' ? [] : undefined;

function bodyOf(tag: string, text: string): string | undefined {
  const start = text.indexOf(`<${tag}>`);
  const end = text.indexOf(`</${tag}>`, start);
  return start < 0 || end < 0 ? undefined : text.slice(start + tag.length + 2, end).trim();
}

function unescaped(text: string): string {
  return text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
}
