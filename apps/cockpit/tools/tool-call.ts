export interface Edit {
  before: string;
  after: string;
}

/** A call's arguments, sorted for showing. Each one is in exactly one of these fields. */
export interface ToolCall {
  command?: string;
  path?: string;
  edits: Edit[];
  others: [name: string, value: string][];
}

type Arguments = Record<string, unknown>;

export function parseObject(json: string): Arguments | undefined {
  try {
    return asObject(JSON.parse(json));
  } catch {
    return undefined;
  }
}

/** Text that is not a JSON object, such as a call that was cut off, is kept whole. */
export function readToolCall(tool: string, argumentsText: string): ToolCall {
  const given = parseObject(argumentsText);
  if (!given) return { edits: [], others: [['arguments', argumentsText]] };
  const unread = new Map(Object.entries(given));
  const take = (name: string): string | undefined => {
    const value = unread.get(name);
    if (typeof value !== 'string') return undefined;
    unread.delete(name);
    return value;
  };
  const takeEdits = (): Edit[] => {
    const listed = Array.isArray(given.edits) ? given.edits.map(exactEdit) : [];
    if (listed.length > 0 && listed.every((edit) => edit !== undefined)) {
      unread.delete('edits');
      return listed;
    }
    const names = editNamesIn(given);
    return names ? [{ before: take(names[0]) ?? '', after: take(names[1]) ?? '' }] : [];
  };

  const kind = tool.toLowerCase();
  const written = kind === 'write' ? take('content') : undefined;
  const edits = kind === 'edit' || kind === 'multiedit' ? takeEdits() : [];
  return {
    command: kind === 'bash' ? take('command') : undefined,
    // A harness reads one of the two. If a model gives both, neither may pass for the real one.
    path: 'path' in given && 'file_path' in given ? undefined : (take('path') ?? take('file_path')),
    edits: written === undefined ? edits : [{ before: '', after: written }],
    others: [...unread].map(([name, value]) => [
      name,
      typeof value === 'string' ? value : JSON.stringify(value, null, 2),
    ]),
  };
}

export function subjectOf({ command, path, others }: ToolCall): string {
  return (command ?? path ?? others[0]?.[1] ?? '').slice(0, 300);
}

/** pi's names, and Claude Code's. */
const EDIT_NAMES = [
  ['oldText', 'newText'],
  ['old_string', 'new_string'],
] as const;

function editNamesIn(given: Arguments): readonly [string, string] | undefined {
  return EDIT_NAMES.find((names) => names.every((name) => typeof given[name] === 'string'));
}

/** An entry with any further field is not shown as a diff, which would leave that field out. */
function exactEdit(entry: unknown): Edit | undefined {
  const given = asObject(entry) ?? {};
  const names = Object.keys(given).length === 2 ? editNamesIn(given) : undefined;
  return names && { before: given[names[0]] as string, after: given[names[1]] as string };
}

function asObject(value: unknown): Arguments | undefined {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
    ? (value as Arguments)
    : undefined;
}
