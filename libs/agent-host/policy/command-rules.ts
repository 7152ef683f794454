import { basename } from 'node:path';
import type { PolicyVerdict } from '../../contracts/index.js';
import { onlyReads } from './reading-commands.js';
import type { PolicyConfig } from './seat-policy.js';
import { readShell } from './shell-command.js';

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
