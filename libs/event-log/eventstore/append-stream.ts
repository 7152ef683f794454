import { randomUUID } from 'node:crypto';
import { convertToCommandError } from '@eventstore/db-client';
import { unpackToCommandError } from '@eventstore/db-client/dist/streams/appendToStream/unpackError.js';
import rpc from '@eventstore/db-client/generated/status_pb.js';
import type { ClientDuplexStream } from '@grpc/grpc-js';
import { NoAnswer } from './failures.js';
import type { AppendResponse } from './wire.js';

interface Waiting {
  resolve: (offset: number) => void;
  reject: (error: Error) => void;
  timer: NodeJS.Timeout;
}

/** One long call that carries many appends, which costs a fraction of a call for each. */
export class AppendStream {
  private readonly waiting = new Map<string, Waiting>();
  private isRetired = false;

  constructor(
    private readonly call: ClientDuplexStream<object, AppendResponse>,
    onEnd: () => void,
  ) {
    const end = (error: Error): void => {
      for (const id of this.waiting.keys()) this.take(id)?.reject(error);
      onEnd();
    };
    call.on('data', (response: AppendResponse) => this.answer(response));
    call.on('error', (error) => end(convertToCommandError(error)));
    call.on('end', () => end(new Error('it ended the call')));
  }

  /** Resolves to the offset of the last event. */
  send(request: object, answerMs: number): Promise<number> {
    return new Promise((resolve, reject) => {
      const id = randomUUID();
      const timer = setTimeout(() => this.take(id)?.reject(new NoAnswer(answerMs)), answerMs);
      this.waiting.set(id, { resolve, reject, timer });
      this.call.write({ correlation: { text: id }, ...request });
    });
  }

  /** Ends the call once nothing waits on it. */
  retire(): void {
    this.isRetired = true;
    if (this.waiting.size === 0) this.call.cancel();
  }

  private answer({ correlation, success, failure, stream }: AppendResponse): void {
    const waiting = this.take(correlation.text);
    if (success?.position) return waiting?.resolve(success.position.commit.toNumber());
    const status = rpc.Status.deserializeBinary(new Uint8Array(failure));
    waiting?.reject(
      status.hasDetails()
        ? unpackToCommandError(status, stream?.name ?? '')
        : new Error(status.getMessage() || 'the answer to an append had no position'),
    );
  }

  private take(id: string): Waiting | undefined {
    const waiting = this.waiting.get(id);
    clearTimeout(waiting?.timer);
    this.waiting.delete(id);
    if (this.isRetired) this.retire();
    return waiting;
  }
}
