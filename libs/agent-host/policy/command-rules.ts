import { basename } from 'node:path';
import { forEachChild, parse, type SyntaxNode } from 'unbash';
import type { PolicyVerdict } from '../../contracts/index.js';
import type { PolicyConfig } from './seat-policy.js';

interface CommandRule {
  words: string[];
  /** It ended in `*`, which stands for any further arguments, or none. */
  open: boolean;
}

/** Programs that run their arguments as a command, and so are looked through for denied ones. */
const WRAPPERS = new Set(
  'sudo doas env command builtin exec nohup setsid nice time timeout xargs'.split(' '),
);
const SHELLS = new Set(['sh', 'bash', 'dash', 'zsh']);
const MAX_NESTED_SHELLS = 4;
const MAX_WRAPPER_WORDS = 32;
/** For a command and the scripts within it together. Wrappers around `eval` multiply those at each level. */
const MAX_READ_CODE_UNITS = 200_000;

/** Null unless the text is one command of literal words, with an optional `*` at its end. */
export function parseRule(text: string): CommandRule | null {
  const literal = text.trim().replace(/\s\*$/, '');
  const { parts, plain } = readShell(literal);
  const [words] = parts;
  return plain && words && parts.length === 1 ? { words, open: literal !== text.trim() } : null;
}

export function judgeCommand(policy: PolicyConfig, command: string): PolicyVerdict | null {
  const { mode, allow, deny, inSandbox } = policy;
  const { candidates, whole } = everythingRun(command);
  const denied = deny.find((text) => {
    const rule = parseRule(text);
    return candidates.some((words) => startsAfterOptions(words).some((start) => matches(rule, words, start)));
  });
  if (denied !== undefined) return { allow: false, rule: `deny: ${denied}` };
  // What could not be parsed may hold a denied command.
  if (mode === 'auto' || mode === 'sandboxed')
    return whole || deny.length === 0 ? { allow: true, rule: `mode: ${mode}` } : null;

  const { parts, plain } = readShell(command);
  if (!plain || parts.length === 0) return null;
  const rules = allow.map((text) => ({ text, rule: parseRule(text) }));
  const used = parts.map((words) => rules.find(({ rule }) => matches(rule, words))?.text);
  if (!used.includes(undefined)) return { allow: true, rule: `allow: ${[...new Set(used)].join(', ')}` };
  // The two do not mix: `cd` or a pipe would change what an allowed command does.
  return inSandbox && onlyReads(parts) ? { allow: true, rule: 'only reads' } : null;
}

/** The rule's arguments are held against the words from `start` on. */
function matches(rule: CommandRule | null, words: string[], start = 1): boolean {
  if (!rule || (!rule.open && words.length - start !== rule.words.length - 1)) return false;
  return rule.words.every((word, index) => word === words[index === 0 ? 0 : start + index - 1]);
}

/** A program's own options come before its subcommand, as in `git -C . push`. Any of them may take a value. */
function startsAfterOptions(words: string[]): number[] {
  const starts = [1];
  for (let at = 1; at < Math.min(words.length, MAX_WRAPPER_WORDS); at += 1) {
    if (!words[at]?.startsWith('-') && !words[at - 1]?.startsWith('-')) break;
    starts.push(at + 1);
  }
  return starts;
}

/** Errs towards too much, since it is only ever used to deny. */
function everythingRun(command: string): { candidates: string[][]; whole: boolean } {
  const candidates: string[][] = [];
  let whole = true;
  let room = MAX_READ_CODE_UNITS;
  let scripts = [command];
  for (let depth = 0; depth <= MAX_NESTED_SHELLS && scripts.length > 0; depth += 1) {
    const inner = new Set<string>();
    for (const script of scripts) {
      room -= script.length;
      if (room < 0) return { candidates, whole: false };
      const reading = readShell(script);
      const direct = reading.parts.flatMap(unwrap).flatMap(([name = '', ...args]) => [
        [name, ...args],
        [basename(name), ...args],
      ]);
      whole &&= reading.whole;
      for (const words of direct) candidates.push(words);
      for (const found of direct.flatMap(inlineScripts)) inner.add(found);
    }
    scripts = [...inner];
  }
  return { candidates, whole: whole && scripts.length === 0 };
}

/** Each wrapper has options of its own, so any of its first words may be where the command starts. */
function unwrap(words: string[]): string[][] {
  if (!WRAPPERS.has(basename(words[0] ?? ''))) return [words];
  return words.slice(0, MAX_WRAPPER_WORDS).map((_word, index) => words.slice(index));
}

function inlineScripts([name = '', ...args]: string[]): string[] {
  if (name === 'eval') return [args.join(' ')];
  const flag = SHELLS.has(name) ? args.findIndex((word) => /^-[a-z]*c/.test(word)) : -1;
  return flag < 0
    ? []
    : args
        .slice(flag + 1)
        .filter((word) => !word.startsWith('-'))
        .slice(0, 1);
}

const MAX_COMMAND_CODE_UNITS = 100_000;

export interface ShellReading {
  /** The words of every simple command, those inside substitutions and loops included. */
  parts: string[][];
  /** Nothing but literal words joined by `;`, `&&`, `||` and `|`, so `parts` is exactly what will run. */
  plain: boolean;
  /** It parsed without error, so no part was missed. */
  whole: boolean;
}

const PLAIN_NODES = new Set<SyntaxNode['type']>([
  'Script',
  'Statement',
  'AndOr',
  'Pipeline',
  'Command',
  'Word',
  'Literal',
  'SingleQuoted',
  'DoubleQuoted',
]);

export function readShell(source: string): ShellReading {
  const unreadable: ShellReading = { parts: [], plain: false, whole: false };
  if (source.length > MAX_COMMAND_CODE_UNITS) return unreadable;

  // A shell drops NUL, and a control character can hide text from whoever reads the audit.
  const reading: ShellReading = { parts: [], plain: !/[^\P{Cc}\n\t]/u.test(source), whole: true };
  const visit = (node: SyntaxNode): void => {
    if (leavesNoTrace(node)) return;
    if (node.type === 'Script' && node.errors?.length) reading.whole = false;
    if (node.type === 'CommandExpansion' && !node.script) reading.whole = false;
    if (!isPlain(node)) reading.plain = false;
    if (node.type === 'Command' && node.name) {
      reading.parts.push(
        [node.name, ...node.args].map((word) => (word.type === 'Word' ? word.value : word.text)),
      );
    }
    forEachChild(node, visit);
  };
  try {
    visit(parse(source));
  } catch {
    return unreadable;
  }
  return { ...reading, plain: reading.plain && reading.whole };
}

/** Models end many a command with `2>/dev/null` or `2>&1`, which write no file. */
function leavesNoTrace(node: SyntaxNode): boolean {
  if (node.type !== 'Redirect' || node.descriptor?.type === 'FileDescriptorVariable') return false;
  return ['>/dev/null', '>&1', '>&2'].includes(`${node.operator}${node.target?.text}`);
}

function isPlain(node: SyntaxNode): boolean {
  if (node.type === 'Statement') return !node.background;
  // The parser leaves tilde expansion to the shell. It does not apply within a word, as in HEAD~1.
  if (node.type === 'Word') return !/(^|[=:])~/.test(node.text);
  return PLAIN_NODES.has(node.type);
}

type Harmless = (args: string[]) => boolean;

/** No option of these writes a file or runs another program. */
const READERS = new Set(
  `ls cat head tail wc grep egrep fgrep cut tr nl tac od diff cmp comm stat du df sha256sum
   cd pwd basename dirname realpath readlink which echo true`.split(/\s+/),
);

const GIT_READERS = new Set(
  'status log diff show blame grep shortlog describe ls-files ls-tree cat-file rev-parse rev-list merge-base'.split(
    ' ',
  ),
);

const none =
  (option: RegExp): Harmless =>
  (args) =>
    !args.some((arg) => option.test(arg));
const only =
  (option: RegExp): Harmless =>
  (args) =>
    args.every((arg) => option.test(arg));

/** These can write or run something. Short options can be bundled, and long ones cut short. */
const READERS_IF = new Map<string, Harmless>([
  ['find', none(/^-(exec|ok|delete|fprint|fls)/)],
  ['rg', none(/^--(pre|hostname-bin)/)],
  ['sort', none(/^-[^-]*[oT]|^--(o|t|co)/)],
  ['tree', none(/^-[^-]*[oR]/)],
  // Its second file is written.
  ['uniq', only(/^-[a-z]+$/)],
  [
    'sed',
    ([flag, script = '', ...files]) =>
      flag === '-n' && /^\d+(,(\d+|\$))?p$/.test(script) && none(/^-/)(files),
  ],
  ['git', (args) => gitOnlyReads(args[0] === '--no-pager' ? args.slice(1) : args)],
]);

/** Takes the words of each part of a plain command, which has no redirection, variable or pattern of names. */
export function onlyReads(parts: string[][]): boolean {
  const names = parts.map(([name]) => name);
  // A subfolder can be laid out as a repository whose settings name a program for git to run.
  if (names.includes('cd') && names.includes('git')) return false;
  return parts.every(([name = '', ...args]) => READERS.has(name) || READERS_IF.get(name)?.(args));
}

function gitOnlyReads([command = '', ...args]: string[]): boolean {
  if (command === 'branch' || command === 'remote')
    return only(/^(-[arv]+|--all|--list|--show-current)$/)(args);
  return GIT_READERS.has(command) && none(/^--(ou|op|help)|^-[^-]*O/)(args);
}
