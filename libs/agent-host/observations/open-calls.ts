import { mintId, toolId } from '../ids.js';

/** A tool call as the harness names it. Models repeat ids, and put any characters in them. */
export interface NativeCall {
  id: string;
  name?: string;
}

export class OpenCall {
  readonly id = mintId('call');
  /** The `tool` message that will hold the result, while that is open. */
  message: string | null = null;
  /** What has been streamed into that message. */
  output = new SlidingTail();
  asked = false;
  allowed = false;
  metSandbox = false;

  constructor(
    readonly nativeId: string,
    readonly name: string,
    /** The call that started the subagent which made this one. */
    readonly parent?: string,
  ) {}
}

/** The calls that have no result yet. Those that share a native id are matched in the order they were made. */
export class OpenCalls {
  private calls: OpenCall[] = [];

  add({ id, name = '' }: NativeCall, parent?: string): OpenCall {
    const call = new OpenCall(id, toolId(name), parent);
    this.calls.push(call);
    return call;
  }

  /** A call that no message announced is added, so that its question or result is not lost. */
  find(native: NativeCall, preferred: (call: OpenCall) => boolean = () => true): OpenCall {
    const namesakes = this.named(native.id);
    return namesakes.find(preferred) ?? namesakes[0] ?? this.add(native);
  }

  isAnyAllowed(isMeant: (tool: string) => boolean): boolean {
    return this.calls.some(({ allowed, name }) => allowed && isMeant(name));
  }

  named(id: string): OpenCall[] {
    return this.calls.filter(({ nativeId }) => nativeId === id);
  }

  remove(call: OpenCall): void {
    this.calls = this.calls.filter((other) => other !== call);
  }

  /** The calls of a failed or aborted message never get a result, and must not take that of a later one. */
  dropUnstarted(): void {
    this.calls = this.calls.filter(({ message, parent }) => message !== null || parent !== undefined);
  }

  forgetMessages(): void {
    for (const call of this.calls) Object.assign(call, { message: null, output: new SlidingTail() });
  }
}

/** What has been appended is replaced by the tail when it is this many times as long, so that it stays small. */
const MAX_GROWTH = 4;

/** Turns a tool's output so far, of which a harness may keep only the end, into what observers have yet to get. */
export class SlidingTail {
  private tail = '';
  private shownLength = 0;

  advance(tail: string): { text: string; mode: 'append' | 'replace' } | null {
    const kept = tail.startsWith(this.tail) ? this.tail.length : overlap(this.tail, tail);
    // A short overlap may be chance, and would hide that output was skipped.
    const continues = kept === this.tail.length || kept >= tail.length / MAX_GROWTH;
    const appendedLength = this.shownLength + tail.length - kept;
    const appends = continues && appendedLength <= tail.length * MAX_GROWTH;
    this.tail = tail;
    this.shownLength = appends ? appendedLength : tail.length;
    if (!appends) return { text: tail, mode: 'replace' };
    return kept < tail.length ? { text: tail.slice(kept), mode: 'append' } : null;
  }
}

/** The length of the longest end of `earlier` that `later` starts with. Knuth-Morris-Pratt, since output repeats. */
function overlap(earlier: string, later: string): number {
  const borders = new Uint32Array(later.length + 1);
  const extend = (matched: number, unit: number): number => {
    while (matched > 0 && later.charCodeAt(matched) !== unit) matched = borders[matched] ?? 0;
    return later.charCodeAt(matched) === unit ? matched + 1 : 0;
  };
  for (let at = 1; at < later.length; at += 1)
    borders[at + 1] = extend(borders[at] ?? 0, later.charCodeAt(at));
  let matched = 0;
  for (let at = 0; at < earlier.length; at += 1) matched = extend(matched, earlier.charCodeAt(at));
  return matched;
}
