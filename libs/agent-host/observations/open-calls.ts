import { mintId, toolId } from './ids.js';
import { SlidingTail } from './sliding-tail.js';

/** A tool call as the harness names it. Models repeat ids, and put any characters in them. */
export interface NativeCall {
  id: string;
  name?: string;
}

export interface OpenCall {
  readonly id: string;
  readonly nativeId: string;
  readonly name: string;
  /** The `tool` message that will hold the result, while that is open. */
  message: string | null;
  /** What has been streamed into that message. */
  output: SlidingTail;
  asked: boolean;
  allowed: boolean;
}

/** The calls that have no result yet. Those that share a native id are matched in the order they were made. */
export class OpenCalls {
  private calls: OpenCall[] = [];

  add({ id, name = '' }: NativeCall): OpenCall {
    const call = {
      id: mintId('call'),
      nativeId: id,
      name: toolId(name),
      message: null,
      output: new SlidingTail(),
    };
    const open = { ...call, asked: false, allowed: false };
    this.calls.push(open);
    return open;
  }

  /** A call that no message announced is added, so that its question or result is not lost. */
  find(native: NativeCall, preferred: (call: OpenCall) => boolean = () => true): OpenCall {
    const namesakes = this.calls.filter(({ nativeId }) => nativeId === native.id);
    return namesakes.find(preferred) ?? namesakes[0] ?? this.add(native);
  }

  remove(call: OpenCall): void {
    this.calls = this.calls.filter((other) => other !== call);
  }

  /** The calls of a failed or aborted message never get a result, and must not take that of a later one. */
  dropUnstarted(): void {
    this.calls = this.calls.filter(({ message }) => message !== null);
  }

  forgetMessages(): void {
    for (const call of this.calls) Object.assign(call, { message: null, output: new SlidingTail() });
  }
}
