import { Observable } from 'rxjs';
import { DecklogError } from '../../contracts/errors.js';
import { isFinal, requireExecutionId, STATE_AFTER } from '../../contracts/executions/protocol.js';
import type { ExecutionEvent, ExecutionView, StreamControl } from '../../contracts/index.js';
import { callForJson } from '../http/transport.js';
import type { ClientOptions } from '../options.js';
import { ReconnectingSocket, type SocketListener } from '../socket/reconnecting-socket.js';

export function followExecution(
  options: ClientOptions,
  id: string,
  after: number,
): Observable<ExecutionEvent> {
  return new Observable((subscriber) => {
    requireExecutionId(id);
    let seen = after;
    // The final event may lie behind the cursor, where the socket will never bring it.
    const completeIfPastTheEnd = async (): Promise<void> => {
      const view = await callForJson<ExecutionView>(options, { path: ['executions', 'get'], query: { id } });
      if (isFinal(view.state) && view.last_sequence <= seen) subscriber.complete();
    };
    // One that was seen and is now unknown was lost with a part of the log.
    const failIfGone = (error: unknown): void => {
      if (seen > after && error instanceof DecklogError && error.code === 'not_found')
        subscriber.error(error);
    };
    const receive = (frame: ExecutionEvent | StreamControl): void => {
      socket.resetBackoff();
      if (!('sequence' in frame)) return;
      seen = frame.sequence;
      subscriber.next(frame);
      if (isFinal(STATE_AFTER[frame.type])) subscriber.complete();
    };
    const listener: SocketListener = {
      path: () => `events?execution=${id}&after=${seen}`,
      // A server that does not answer this also drops the socket, and the next opening asks again.
      opened: () => void (seen > 0 && completeIfPastTheEnd().catch(failIfGone)),
      received: (frame) => receive(frame as unknown as ExecutionEvent | StreamControl),
      refused: (error) => subscriber.error(error),
    };
    // `onFrame` is for the frames of /ws, and this socket has a heartbeat of its own.
    const socket = new ReconnectingSocket(
      { ...options, onFrame: undefined, heartbeatMs: undefined },
      listener,
    );
    return () => socket.close();
  });
}
