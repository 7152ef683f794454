import { randomUUID } from 'node:crypto';
import { convertToCommandError } from '@eventstore/db-client';
import { unpackToCommandError } from '@eventstore/db-client/dist/streams/appendToStream/unpackError.js';
import shared from '@eventstore/db-client/generated/shared_pb.js';
import type { BatchAppendReq, BatchAppendResp } from '@eventstore/db-client/generated/streams_pb.js';
import type { ClientDuplexStream } from '@grpc/grpc-js';
import { NoAnswer } from './failures.js';
import { streamNamedBy } from './messages.js';

interface Waiting {
  resolve: (offset: number) => void;
  reject: (error: Error) => void;
  timer: NodeJS.Timeout;
}

/** One long call that carries every append, which costs a fraction of a call for each. */
export class AppendStream {
  private readonly waiting = new Map<string, Waiting>();
  private isRetired = false;

  constructor(
    private readonly call: ClientDuplexStream<BatchAppendReq, BatchAppendResp>,
    onEnd: () => void,
  ) {
    const end = (error: Error): void => {
      for (const id of this.waiting.keys()) this.take(id)?.reject(error);
      onEnd();
    };
    call.on('data', (response: BatchAppendResp) => this.answer(response));
    call.on('error', (error) => end(convertToCommandError(error)));
    call.on('end', () => end(new Error('it ended the call')));
  }

  /** Resolves to the offset of the last event. */
  send(request: BatchAppendReq, answerMs: number): Promise<number> {
    return new Promise((resolve, reject) => {
      const id = randomUUID();
      const timer = setTimeout(() => this.take(id)?.reject(new NoAnswer(answerMs)), answerMs);
      this.waiting.set(id, { resolve, reject, timer });
      this.call.write(request.setCorrelationId(new shared.UUID().setString(id)));
    });
  }

  /** Ends the call once nothing waits on it. */
  retire(): void {
    this.isRetired = true;
    if (this.waiting.size === 0) this.call.cancel();
  }

  private answer(response: BatchAppendResp): void {
    const waiting = this.take(response.getCorrelationId()?.getString() ?? '');
    const position = response.getSuccess()?.getPosition();
    const status = response.getError();
    if (position) waiting?.resolve(Number(position.getCommitPosition()));
    else if (status?.hasDetails()) waiting?.reject(unpackToCommandError(status, streamNamedBy(response)));
    else waiting?.reject(new Error(status?.getMessage() ?? 'the answer to an append had no position'));
  }

  private take(id: string): Waiting | undefined {
    const waiting = this.waiting.get(id);
    clearTimeout(waiting?.timer);
    this.waiting.delete(id);
    if (this.isRetired) this.retire();
    return waiting;
  }
}
