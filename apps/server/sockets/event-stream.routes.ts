import type { OutgoingHttpHeaders } from 'node:http';
import { finished } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { OpenSockets } from '../../../libs/access/index.js';
import { Outlet, Routes, type Call, type Handlers, type Peer, type Wire } from '../../../libs/api/index.js';
import { Attach, DecklogError, type ServerFrame } from '../../../libs/contracts/index.js';
import { channelRef, Connections, SocketConnections } from '../../../libs/conversations/index.js';
import { Logger } from '../../../libs/event-sourcing/index.js';
import { ThisServer } from '../../../libs/servers/index.js';
import { OutgoingMask } from '../../../libs/withholding/index.js';

const HEARTBEAT_MS = 15_000;
const EVENT_ID = /^(.+):(\d{1,15})$/;

/** Serves a conversation as server-sent events. Each holds one frame, as a socket that attached would get it. */
@Routes()
export class EventStreamRoutes {
  private opened = 0;

  constructor(
    private readonly connections: SocketConnections,
    private readonly mask: OutgoingMask,
    private readonly sockets: OpenSockets,
    private readonly server: ThisServer,
    private readonly log: Logger,
  ) {}

  readonly handlers: Handlers = {
    'GET conversations/:id/events': (call) => this.serve(call).then(() => ''),
  };

  private async serve({ caller, id, request, reply }: Call<'GET conversations/:id/events'>): Promise<void> {
    const place = placeIn(request.headers['last-event-id']);
    this.connections.conversations.observedBy(caller, id);
    const end = (): void => void reply.raw.destroy();
    const outlet = new Outlet(wireOf(reply), reply.raw, this.mask);
    const peer: Peer = {
      actor: caller.id,
      role: caller.role,
      outlet,
      metadata: () => caller.metadata,
      fail: end,
    };
    this.opened += 1;
    const ref = `${channelRef(this.server.id, this.server.incarnation, this.opened)}:events`;
    const connections = new Connections(this.connections, peer, { ref, transport: 'local-terminal' });
    // So that the connection, which is counted as a socket, ends with the answer.
    reply.header('connection', 'close');
    this.sockets.add(caller, request.socket);

    const attaching = connections.attach({ conversation: id, ...place });
    const heartbeat = setInterval(
      () => reply.sent && reply.raw.writable && reply.raw.write(':\n\n'),
      HEARTBEAT_MS,
    );
    finished(reply.raw, () => {
      clearInterval(heartbeat);
      attaching
        .then(() => connections.detachAll())
        .catch((err: unknown) => this.log.debug({ err }, 'An event stream ended badly'));
    });
    await attaching.catch((error: unknown) => {
      if (!reply.sent) throw error;
      end();
    });
  }
}

function placeIn(lastEventId: string | string[] = ''): Pick<Attach, 'streamEpoch' | 'after'> {
  if (lastEventId === '') return {};
  const [, streamEpoch, after] = EVENT_ID.exec(String(lastEventId)) ?? [];
  if (streamEpoch) return { streamEpoch, after: Number(after) };
  throw new DecklogError(
    'cursor-invalid',
    'Last-Event-ID is not the id of an event.',
    'Leave it out to start afresh.',
  );
}

/** The answer begins with the first frame, so that a refusal before it is an ordinary error. */
function wireOf(reply: FastifyReply): Wire {
  const { raw } = reply;
  return {
    get bufferedAmount() {
      return raw.writableLength;
    },
    send(frame, _options, onSent) {
      if (raw.writableEnded) return onSent?.();
      if (!reply.sent) {
        reply.type('text/event-stream').header('x-accel-buffering', 'no').hijack();
        raw.writeHead(200, reply.getHeaders() as OutgoingHttpHeaders);
      }
      const json = frame.toString();
      const parsed = JSON.parse(json) as ServerFrame;
      raw.write(`${idLineOf(parsed)}data: ${json}\n\n`, onSent);
      if (parsed.event === 'detached') raw.end();
    },
  };
}

/** A reader can go on from a page or a chat event. */
function idLineOf({ event, data }: ServerFrame): string {
  if (event !== 'record') return '';
  if (data.kind === 'page') return `id: ${data.streamEpoch}:${data.throughSequence}\n`;
  return data.kind === 'event' ? `id: ${data.streamEpoch}:${data.sequence}\n` : '';
}
