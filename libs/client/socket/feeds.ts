import { Observable } from 'rxjs';
import { DecklogError } from '../../contracts/errors.js';
import { isFinal, requireExecutionId, STATE_AFTER } from '../../contracts/executions/protocol.js';
import type {
  AttentionItem,
  CatalogueItem,
  DraftListing,
  ExecutionEvent,
  ExecutionView,
  HostsOverview,
  ProjectionChange,
  ProjectionName,
  StreamControl,
} from '../../contracts/index.js';
import type { Task } from '../../contracts/tasks/index.js';
import { errorOf, request } from '../http/transport.js';
import { isRetryable, type ClientOptions } from '../options.js';
import { ReconnectingSocket, type SocketListener } from './reconnecting-socket.js';

export interface ProjectionValues {
  catalogue: CatalogueItem;
  drafts: DraftListing;
  executions: ExecutionView;
  tasks: Task;
  attention: AttentionItem;
  hosts: HostsOverview;
}

export function followProjection<P extends ProjectionName>(
  options: ClientOptions,
  projection: P,
  id: string | undefined,
  since: string | undefined,
): Observable<ProjectionChange<ProjectionValues[P]>> {
  return new Observable((subscriber) => {
    let after = since;
    let isOutdated = false;
    const shown = new Set<string>();
    /** Those that have not been sent anew. An erased item leaves no trace by which the server could say that it is gone. */
    let unconfirmed = new Set<string>();
    const takeBack = (items: Set<string>): void => {
      for (const item of items) {
        shown.delete(item);
        subscriber.next({ projection, id: item, position: after ?? '', value: null });
      }
      unconfirmed.clear();
    };
    // After a loss of history no frame says which items are gone, so all are taken back and asked for again.
    const startOver = (): void => {
      takeBack(shown);
      [after, isOutdated] = [undefined, false];
      socket.reconnect();
    };
    const socket: ReconnectingSocket = new ReconnectingSocket(options, {
      opened: () => {
        socket.send({ event: 'subscribe', data: { projection, id, after } });
        if (!isOutdated) return;
        unconfirmed = new Set(shown);
        // Only the first tells what has gone, and only this one sends the rest anew. The pong follows both.
        socket.send({ event: 'subscribe', data: { projection, id, after: since } });
        socket.send({ event: 'ping', data: {} });
      },
      received: ({ event, data }) => {
        if (event === 'projection') {
          after = data.position;
          unconfirmed.delete(data.id);
          if (data.value === null) shown.delete(data.id);
          else shown.add(data.id);
          socket.resetBackoff();
          subscriber.next(data as ProjectionChange<ProjectionValues[P]>);
        } else if (event === 'pong') {
          isOutdated = false;
          takeBack(unconfirmed);
        } else if (event === 'error' && data.event === 'subscribe') {
          if (isRetryable(data.code)) socket.reconnect();
          else if (data.code.startsWith('cursor-') && since === undefined) startOver();
          else subscriber.error(errorOf(data));
        }
      },
      outdated: () => (isOutdated = true),
      refused: (error) => subscriber.error(error),
    });
    return () => socket.close();
  });
}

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
      const view = await request(options, 'GET executions/get', { query: { id } });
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
