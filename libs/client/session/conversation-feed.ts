import { BehaviorSubject, filter, firstValueFrom, map, Subject } from 'rxjs';
import type { Mark } from '../../contracts/conversation-status.js';
import { DecklogError } from '../../contracts/errors.js';
import type {
  ChatEvent,
  ChatRecord,
  DetachReason,
  FrameError,
  Page,
  Receipt,
  Reply,
  ServerFrame,
} from '../../contracts/index.js';
import { isImported } from '../../contracts/read-only.js';
import type { HttpApi } from '../http/http-api.js';
import { errorOf, unreachable } from '../http/transport.js';
import { isPassing, isRetryable, type ClientOptions } from '../options.js';
import { ReconnectingSocket } from '../socket/reconnecting-socket.js';
import { NO_MARKS, withMarks } from './marks.js';
import { Outbox, type OutgoingRequest } from './outbox.js';
import { isUnderWay, RecordStore, type SessionState, type SessionStatus } from './state.js';
import { emptyTranscript, transcriptOf, withEvent, withOlderPage } from './transcript.js';

export interface AttachOptions {
  /** One of your own connections, to continue here. */
  connection?: string;
  /** If another device continues this session's connection, it goes on as a new observer, and does not end. */
  keepWatching?: boolean;
  /** The agent acts on a `/command` and on `@paths` in this session's prompts. Otherwise they are plain text. */
  commands?: boolean;
}

/** Keeps one conversation's state in step with the server, across any number of sockets. */
export class ConversationFeed {
  readonly states: BehaviorSubject<SessionState>;
  readonly events = new Subject<ChatEvent>();
  /** A receipt is found by its request, and a stop by its id. */
  readonly records = new RecordStore();
  private readonly outbox: Outbox;
  private readonly socket: ReconnectingSocket;
  /** The connection that the present socket holds. */
  private attachedAs: string | null = null;
  /** Set by loading the conversation anew, which tells nothing of the requests that have ended meanwhile. */
  private hasStaleReceipts = false;

  constructor(
    options: ClientOptions,
    private readonly http: HttpApi,
    readonly conversation: string,
    private readonly attachOptions: AttachOptions,
  ) {
    this.states = new BehaviorSubject<SessionState>({
      ...this.records.open(),
      ...NO_MARKS,
      status: 'connecting',
      conversationStatus: null,
      crowd: null,
      error: null,
      connection: attachOptions.connection ?? null,
      transcript: emptyTranscript,
    });
    this.outbox = new Outbox(options, (request) => this.transmit(request));
    this.socket = new ReconnectingSocket(options, {
      opened: () => this.attach(),
      received: (frame) => this.receive(frame),
      outdated: () => {
        this.hasStaleReceipts = true;
        this.forgetAll('receipt');
      },
      refused: (error) => this.end('failed', error),
      lost: () => {
        this.attachedAs = null;
        if (!this.socket.hasOpened) this.end('failed', unreachable(options));
        else if (this.state.status === 'live') this.update({ status: 'reconnecting' });
      },
    });
  }

  get state(): SessionState {
    return this.states.value;
  }

  submit(request: OutgoingRequest): Promise<Reply> {
    return this.state.error ? Promise.reject(this.state.error) : this.outbox.submit(request);
  }

  async until<T>(select: (state: SessionState) => T | false | null | undefined): Promise<T> {
    const selected = (state: SessionState): T | false => {
      const value = select(state);
      if (!value && state.error) throw state.error;
      return value || false;
    };
    // A completed subject no longer gives its last value, so the present state is asked first.
    return selected(this.state) || firstValueFrom(this.states.pipe(map(selected), filter(Boolean)));
  }

  addOlderPage(page: Page, marks: Mark[]): void {
    this.update({
      transcript: withOlderPage(this.state.transcript, page),
      ...withMarks(this.state, marks, 'page'),
    });
  }

  startFrom(page: Page): void {
    const isBehind = page.throughSequence < this.state.transcript.sequence;
    this.update({ transcript: transcriptOf(page) });
    if (isBehind) this.reconnect();
  }

  reconnect(): void {
    this.socket.resetBackoff();
    this.socket.reconnect();
  }

  close(): void {
    this.end('closed', new DecklogError('unavailable', 'The session is closed.', 'Attach again.'));
  }

  private attach(): void {
    const { connection, transcript } = this.state;
    const { streamEpoch, sequence: after } = transcript;
    // Nothing announces that a connection has expired. Those that remain are sent again.
    this.records.forget('connection');
    if (this.state.crowd !== null) this.update({ crowd: null });
    this.socket.send({
      event: 'attach',
      data: {
        conversation: this.conversation,
        ...(connection !== null && { connection }),
        ...(streamEpoch !== null && { streamEpoch, after }),
        ...(this.attachOptions.commands && { commands: true }),
      },
    });
  }

  private transmit(request: OutgoingRequest): void {
    if (this.attachedAs === null) return;
    const data = { version: 2, kind: 'clientRequest', connection: this.attachedAs, ...request } as const;
    this.socket.send({ event: 'request', data });
  }

  private receive({ event, data }: ServerFrame): void {
    if (event === 'record') this.receiveRecord(data);
    else if (event === 'reply') this.receiveReply(data);
    else if (event === 'status') this.update({ conversationStatus: data.status });
    else if (event === 'crowd') this.update({ crowd: data.people });
    else if (event === 'marks') this.update(withMarks(this.state, data.marks, 'feed'));
    else if (event === 'attached') this.goLive(data.connection);
    else if (event === 'detached') this.detached(data.reason);
    else if (event === 'error' && data.event === 'request') this.outbox.fail(data);
    else if (event === 'error' && data.event === 'attach') this.attachFailed(data);
  }

  private receiveRecord(record: ChatRecord): void {
    if (record.kind === 'event') this.receiveEvent(record);
    else if (record.kind === 'page') this.update({ transcript: transcriptOf(record) });
    else if (this.outdatesImport(record)) {
      this.forgetAll();
      this.reconnect();
    } else {
      this.records.acceptFromFeed(record);
      if (this.state.status === 'live') this.update(this.records.open(this.state));
    }
  }

  /** An import gets a new binding when its file is rewritten or it is continued, and its pages then differ. */
  private outdatesImport(record: ChatRecord): boolean {
    const { binding, transcript } = this.state;
    if (record.kind !== 'binding' || !binding || transcript.streamEpoch === null) return false;
    return isImported(binding) && record.id !== binding.id;
  }

  private receiveEvent(event: ChatEvent): void {
    const { transcript } = this.state;
    if (event.sequence > transcript.sequence + 1) this.socket.reconnect();
    else if (event.sequence > transcript.sequence) {
      this.update({ transcript: withEvent(transcript, event) });
      this.events.next(event);
    }
  }

  private receiveReply(reply: Reply): void {
    for (const record of reply.records) this.records.acceptFromReply(record);
    // The receipts of reads and refusals carry the client's own id, and never move.
    if (reply.receipt.request !== reply.clientRequest) this.records.acceptFromReply(reply.receipt);
    this.update(this.records.open(this.state));
    this.outbox.answer(reply);
  }

  private goLive(connection: string): void {
    this.socket.resetBackoff();
    this.attachedAs = connection;
    // In this order, so that a subscriber who submits on hearing `live` overtakes no earlier request.
    this.outbox.resendAll();
    this.update({ ...this.records.open(this.state), connection, status: 'live' });
    if (this.hasStaleReceipts) void this.refreshReceipts();
  }

  private async refreshReceipts(): Promise<void> {
    const fetchAgain = ({ id }: Receipt): Promise<Receipt> =>
      this.http.getRecord(this.conversation, 'receipt', id);
    this.hasStaleReceipts = false;
    try {
      for (const receipt of await Promise.all(this.records.all('receipt').filter(isUnderWay).map(fetchAgain)))
        this.records.acceptFromReply(receipt);
    } catch (error) {
      if (isPassing(error)) {
        this.hasStaleReceipts = true;
        this.socket.reconnect();
      } else this.records.forget('receipt');
    }
    this.update({});
  }

  private detached(reason: DetachReason): void {
    if (reason === 'superseded' && this.attachOptions.keepWatching) {
      this.reconnect();
      this.update({ connection: null });
    } else this.end(reason, detachmentError(reason));
  }

  private attachFailed(error: FrameError): void {
    const { status, connection, transcript } = this.state;
    if (isRetryable(error.code)) this.socket.reconnect();
    else if (error.code === 'not_found' && connection !== null) {
      this.update({ connection: null });
      this.attach();
    } else if (error.code.startsWith('cursor-') && transcript.streamEpoch !== null) {
      // The server's log is not the one that this state came from, as after a restore from a backup.
      this.forgetAll();
      this.attach();
    } else {
      const hasLostAccess = error.code === 'not_found' && status === 'reconnecting';
      this.end(hasLostAccess ? 'revoked' : 'failed', errorOf(error));
    }
  }

  private forgetAll(except?: 'receipt'): void {
    this.records.clear(except);
    this.update({ transcript: emptyTranscript, ...NO_MARKS });
  }

  private update(changes: Partial<SessionState>): void {
    if (!this.state.error) this.states.next({ ...this.state, ...changes });
  }

  private end(status: SessionStatus, error: DecklogError): void {
    this.socket.close();
    this.update({ status, error });
    this.outbox.failAll(error);
    this.states.complete();
    this.events.complete();
  }
}

function detachmentError(reason: DetachReason): DecklogError {
  return reason === 'superseded'
    ? new DecklogError('conflict', 'The connection was continued elsewhere.', 'Attach as a new observer.')
    : new DecklogError('forbidden', 'Your grant for this conversation has ended.', 'Ask for a new one.');
}
