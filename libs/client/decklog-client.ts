import { ReplaySubject, Subject, takeUntil, type Observable } from 'rxjs';
import { DecklogError } from '../contracts/errors.js';
import type { ExecutionEvent, ProjectionChange, ProjectionName } from '../contracts/index.js';
import { HttpApi } from './http/http-api.js';
import { errorOf } from './http/transport.js';
import type { ClientOptions } from './options.js';
import { ConversationFeed, type AttachOptions } from './session/conversation-feed.js';
import { Session } from './session/session.js';
import { followExecution, followProjection, type ProjectionValues } from './socket/feeds.js';

/** Each session and subscription has a socket of its own, so that a long backlog in one delays no other. */
export class DecklogClient extends HttpApi {
  /** Tells when a socket hears that the list of withheld secrets has changed. Then drop every earlier answer. */
  readonly withheld$: Observable<void>;
  /** Tells when the server answers a frame with `unavailable`, as on a full disk. A session keeps trying. */
  readonly outages$: Observable<DecklogError>;
  private readonly closed = new ReplaySubject<void>(1);

  constructor(options: ClientOptions) {
    const changes = new Subject<void>();
    const outages = new Subject<DecklogError>();
    let known: number | undefined;
    super({
      ...options,
      onFrame: (frame) => {
        options.onFrame?.(frame);
        if (frame.event === 'error' && frame.data.code === 'unavailable') outages.next(errorOf(frame.data));
        if (frame.event !== 'withheld' || frame.data.version === known) return;
        known = frame.data.version;
        changes.next();
      },
    });
    this.withheld$ = changes.asObservable();
    this.outages$ = outages.asObservable();
  }

  /** Resolves once the session has caught up. */
  async attach(conversation: string, options: AttachOptions = {}): Promise<Session> {
    const feed = new ConversationFeed(this.options, this, conversation, options);
    const closing = this.closed.subscribe(() => feed.close());
    feed.states.subscribe({ complete: () => closing.unsubscribe() });
    await feed.until((state) => state.status === 'live');
    return new Session(feed, this);
  }

  /** The current values of a projection, and then every change, across reconnects. With `after`, only the changes since. */
  subscribe<P extends ProjectionName>(
    projection: P,
    id?: string,
    { after }: { after?: string } = {},
  ): Observable<ProjectionChange<ProjectionValues[P]>> {
    return followProjection(this.options, projection, id, after).pipe(takeUntil(this.closed));
  }

  /** An execution's events after a sequence, each once, across reconnects. It completes with the final one. */
  followExecution(id: string, after = 0): Observable<ExecutionEvent> {
    return followExecution(this.options, id, after).pipe(takeUntil(this.closed));
  }

  /** Ends every session and subscription, for good. */
  close(): void {
    this.closed.next();
  }
}
