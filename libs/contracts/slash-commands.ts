import { DecklogError } from './errors.js';

export interface SlashCommand {
  /** Without the slash. */
  name: string;
  description: string;
  argumentHint: string;
}

/** Decklog does these itself, since they change what it keeps a record of. A client turns each into a route. */
export const OWN_COMMANDS: SlashCommand[] = [
  { name: 'compact', description: "Replace the agent's older context with a summary", argumentHint: '' },
  { name: 'context', description: 'Show how full the context is', argumentHint: '' },
  { name: 'model', description: 'Show or switch the model', argumentHint: '[name]' },
  { name: 'thinking', description: 'Show or switch the thinking level', argumentHint: '[level]' },
  { name: 'plan', description: 'Only read until a plan is accepted', argumentHint: '[off]' },
  { name: 'policy', description: 'Show or switch what the agent may do unasked', argumentHint: '[mode]' },
];

/** What to do in place of the harnesses' commands that would change a session behind the log's back. */
const INSTEAD = Object.entries({
  'clear new reset': 'Start a new conversation, or use /compact.',
  'login logout': "A seat's login is set on its host.",
  'resume continue': 'Open that conversation, and resume it there.',
  'rewind undo fork branch tree clone': 'Undo or fork a turn from its changes.',
  'permissions allowed-tools': 'Use /policy.',
  effort: 'Use /thinking.',
  'config settings mcp hooks agents plugin add-dir sandbox': 'A seat is set up in decklog.yaml.',
});

/** A path such as `/etc/hosts` is no command, and nor is anything after a space. */
export function commandIn(text: string): { name: string; argument: string } | null {
  const [, name, argument = ''] = /^\/(\p{L}[\p{L}\d_:.-]*|\d[\w:.-]*)(?:\s+(.*))?$/su.exec(text) ?? [];
  return name === undefined ? null : { name, argument: argument.trim() };
}

/** A prefix such as `skill:` can be left out, if that leaves no doubt. */
export function requireCommand(name: string, known: SlashCommand[]): SlashCommand {
  const prefixed = known.filter((command) => command.name.endsWith(`:${name}`));
  const found = known.find((command) => command.name === name) ?? (prefixed.length === 1 && prefixed[0]);
  if (found) return found;
  if (OWN_COMMANDS.some((command) => command.name === name))
    throw new DecklogError('not_found', `/${name} is not a prompt.`, 'Call its route.');
  const instead = INSTEAD.find(([names]) => names.split(' ').includes(name))?.[1];
  if (instead) throw new DecklogError('not_found', `/${name} does not work in Decklog.`, instead);
  throw new DecklogError('not_found', `There is no /${name}.`, 'To send it as text, put a space first.');
}
