import { Observable } from 'rxjs';
import type {
  AttentionItem,
  CatalogueItem,
  DraftListing,
  ExecutionView,
  ProjectionChange,
  ProjectionName,
} from '../../contracts/index.js';
import type { Task } from '../../contracts/tasks/index.js';
import { errorOf } from '../http/transport.js';
import type { ClientOptions } from '../options.js';
import { ReconnectingSocket } from './reconnecting-socket.js';
import { isRetryable } from './retry.js';

export interface ProjectionValues {
  catalogue: CatalogueItem;
  drafts: DraftListing;
  executions: ExecutionView;
  tasks: Task;
  attention: AttentionItem;
}

export function followProjection<P extends ProjectionName>(
  options: ClientOptions,
  projection: P,
  id: string | undefined,
): Observable<ProjectionChange<ProjectionValues[P]>> {
  return new Observable((subscriber) => {
    let after: string | undefined;
    let isOutdated = false;
    const shown = new Set<string>();
    // After a loss of history no frame says which items are gone, so all are taken back and asked for again.
    const startOver = (): void => {
      for (const item of shown) subscriber.next({ projection, id: item, position: after ?? '', value: null });
      shown.clear();
      [after, isOutdated] = [undefined, false];
      socket.reconnect();
    };
    const socket: ReconnectingSocket = new ReconnectingSocket(options, {
      opened: () => {
        socket.send({ event: 'subscribe', data: { projection, id, after } });
        if (!isOutdated) return;
        // Only the first tells what has gone, and only this one sends the rest anew. The pong follows both.
        socket.send({ event: 'subscribe', data: { projection, id } });
        socket.send({ event: 'ping', data: {} });
      },
      received: ({ event, data }) => {
        if (event === 'projection') {
          after = data.position;
          if (data.value === null) shown.delete(data.id);
          else shown.add(data.id);
          socket.resetBackoff();
          subscriber.next(data as ProjectionChange<ProjectionValues[P]>);
        } else if (event === 'pong') isOutdated = false;
        else if (event === 'error' && data.event === 'subscribe') {
          if (isRetryable(data.code)) socket.reconnect();
          else if (data.code.startsWith('cursor-')) startOver();
          else subscriber.error(errorOf(data));
        }
      },
      outdated: () => (isOutdated = true),
      refused: (error) => subscriber.error(error),
    });
    return () => socket.close();
  });
}
