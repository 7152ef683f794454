import { setTimeout as sleep } from 'node:timers/promises';
import type { Harness } from '../../libs/contracts/index.js';

export interface Pause {
  wait(): Promise<void>;
}

export interface Hold extends Pause {
  /** Resolves once the model has sent all that comes before the hold. */
  reached: Promise<void>;
  release(): void;
}

type Call = Record<Harness, { name: string; input: object }> & { id?: string };

/** One answer of the model. */
export interface Reply {
  failures: { status: number; errorType: string; message: string; times: number }[];
  thinking?: string;
  hiddenThinking?: boolean;
  speech: (string | Pause)[];
  calls: Call[];
}

export type Step = Partial<Reply>;

/** Steps add up to one reply until one of them calls tools. The next reply answers their results. */
export function repliesOf(steps: Step[]): Reply[] {
  const replies: Reply[] = [];
  for (const { failures = [], speech = [], ...rest } of steps) {
    if (replies.at(-1)?.calls.length !== 0) replies.push({ failures: [], speech: [], calls: [] });
    const reply = Object.assign(replies.at(-1)!, rest);
    reply.failures.push(...failures.map((failure) => ({ ...failure })));
    reply.speech.push(...speech);
  }
  return replies;
}

/** `say('Half', pause, ' and the rest')` stops mid-stream at a `pause` made by `hold()`. */
export function say(...speech: (string | Pause)[]): Step {
  return { speech };
}

export function saySlowly(text: string, millisecondsPerWord = 40): Step {
  const pause = { wait: () => sleep(millisecondsPerWord) };
  return say(...text.split(/(?<= )/).flatMap((word) => [word, pause]));
}

export function hold(): Hold {
  let arrive!: () => void;
  let release!: () => void;
  const reached = new Promise<void>((resolve) => (arrive = resolve));
  const released = new Promise<void>((resolve) => (release = resolve));
  return {
    reached,
    release,
    wait() {
      arrive();
      return released;
    },
  };
}

export function think(thinking: string): Step {
  return { thinking };
}

export function thinkHidden(): Step {
  return { hiddenThinking: true };
}

/** Any tool, under the same name in both harnesses. */
export function callTool(name: string, input: object, id?: string): Step {
  return { calls: [{ pi: { name, input }, 'claude-code': { name, input }, id }] };
}

function builtInTool(name: string, piInput: object, claudeInput: object, id?: string): Step {
  const pi = { name: name.toLowerCase(), input: piInput };
  return { calls: [{ pi, 'claude-code': { name, input: claudeInput }, id }] };
}

export function shell(command: string, id?: string): Step {
  return builtInTool('Bash', { command }, { command }, id);
}

export function readFile(path: string): Step {
  return builtInTool('Read', { path }, { file_path: path });
}

export function writeFile(path: string, content: string): Step {
  return builtInTool('Write', { path, content }, { file_path: path, content });
}

/** Claude Code edits only a file that it has read or written. */
export function editFile(path: string, oldText: string, newText: string): Step {
  const claudeInput = { file_path: path, old_string: oldText, new_string: newText };
  return builtInTool('Edit', { path, edits: [{ oldText, newText }] }, claudeInput);
}

/** Several calls in one message. */
export function together(...steps: Step[]): Step {
  return { calls: steps.flatMap(({ calls = [] }) => calls) };
}

/**
 * Fails `times` requests, then goes on to the next steps. Both harnesses retry 429 and 500 after a second or
 * two, and for minutes if it goes on: `fail(400)` is the quick way to a failed turn.
 */
export function fail(status: number, times = Infinity): Step {
  const errorType =
    status === 429 ? 'rate_limit_error' : status < 500 ? 'invalid_request_error' : 'api_error';
  return { failures: [{ status, errorType, message: `Scripted failure ${status}`, times }] };
}

/** Makes the harness compact. pi keeps the last 20,000 tokens, so earlier turns must hold more than that. */
export function overflow(): Step {
  const message = 'prompt is too long: 250000 tokens > 200000 maximum';
  return { failures: [{ status: 400, errorType: 'invalid_request_error', message, times: 1 }] };
}
