import { setImmediate as flushed, setTimeout as sleep } from 'node:timers/promises';
import type { Harness } from '../../libs/contracts/index.js';
import type { Rejection } from './model-rules.js';

export interface Pause {
  wait(): Promise<void>;
}

export interface Hold extends Pause {
  /** Resolves once the model has sent all that comes before the hold. */
  reached: Promise<void>;
  release(): void;
}

type Call = Record<Harness, { name: string; input: object }> & { id?: string };

export type Failure = Rejection & { retryAfter?: number };

/** One answer of the model. */
export interface Reply {
  /** Each is asked at every request, and the first that gives a failure is sent in place of the answer. */
  failures: (() => Failure | undefined)[];
  /** Comes before even the status line. */
  stall?: Pause;
  ending?: () => { stop_reason: string; stop_details?: object } | undefined;
  /** The model that the answer names, if not the one that was asked for. */
  model?: string;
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
    reply.failures.push(...failures);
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

/** `say('Half', cut(), ' and the rest')` loses its connection there, the first `times` that it is said. */
export function cut(times = 1): Pause {
  const isCut = atMost(times, true);
  return {
    async wait() {
      await flushed();
      if (isCut()) throw new Error('The script cuts the connection.');
    },
  };
}

/** Takes the request, and sends nothing at all until the pause is over. */
export function stall(pause: Pause): Step {
  return { stall: pause };
}

/** Ends the answer with a `stop_reason` such as `max_tokens`, the first `times` that it is given. */
export function stopWith(reason: string, times = Infinity): Step {
  return { ending: atMost(times, { stop_reason: reason }) };
}

/** Two refusals of the category `cyber` make Claude Code fall back to another model. */
export function refuse(times = Infinity, category: string | null = null): Step {
  const details = { type: 'refusal', category, explanation: null };
  return { ending: atMost(times, { stop_reason: 'refusal', stop_details: details }) };
}

export function answerAs(model: string): Step {
  return { model };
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
export function fail(status: number, times = Infinity, message = `Scripted failure ${status}`): Step {
  const type = status === 429 ? 'rate_limit_error' : status < 500 ? 'invalid_request_error' : 'api_error';
  return { failures: [atMost(times, { status, type, message })] };
}

/** Answers 429 with `retry-after`, until that long after the first request. */
export function rateLimit(seconds: number): Pick<Reply, 'failures'> {
  let liftedAt: number | undefined;
  const failure = (): Failure | undefined => {
    const retryAfter = Math.ceil(((liftedAt ??= Date.now() + seconds * 1000) - Date.now()) / 1000);
    const message = 'This request would exceed the rate limit';
    return retryAfter > 0 ? { status: 429, type: 'rate_limit_error', message, retryAfter } : undefined;
  };
  return { failures: [failure] };
}

/** Makes the harness compact. pi keeps the last 20,000 tokens, so earlier turns must hold more than that. */
export function overflow(): Step {
  const message = 'prompt is too long: 250000 tokens > 200000 maximum';
  return { failures: [atMost(1, { status: 400, type: 'invalid_request_error', message })] };
}

function atMost<Value>(times: number, value: Value): () => Value | undefined {
  return () => (times-- > 0 ? value : undefined);
}
