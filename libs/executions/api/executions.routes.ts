import { unescape } from 'node:querystring';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { filter } from 'rxjs';
import { MAX_BODY_BYTES, Routes, type Handlers, type ProjectionSource } from '../../api/index.js';
import {
  DecklogError,
  DEFAULT_SILENCE_SECONDS,
  EXECUTION_EVENT_TYPES,
  EXECUTION_PROTOCOL,
  ExecutionEvent,
  MAX_LINE_CHARACTERS,
  MAX_LISTED_EXECUTIONS,
  MAX_REPORT_EVENTS,
  MAX_SILENCE_SECONDS,
  MAX_VALUE_BYTES,
  MAX_VIEW_ITEMS,
  SILENCE_HEADER,
  STREAM_CONTROL_TYPES,
  StreamControl,
  WORKSPACE_HEADER,
  type Actor,
  type ExecutionHistory,
  type ExecutionList,
  type ExecutionView,
  type HistoryPart,
} from '../../contracts/index.js';
import { eachRoute, type QueryOf } from '../../contracts/routes/index.js';
import { CommandBus, listCursor } from '../../event-sourcing/index.js';
import { OutgoingMask } from '../../withholding/index.js';
import { registerCapability } from '../domain/capability.js';
import type { Execution } from '../domain/execution.js';
import { ExecutionCommands } from '../execution-commands.js';
import { Jobs, MAX_RUNNING_JOBS } from '../processes/jobs.js';
import { Executions } from '../projections/executions.js';
import { Capabilities } from '../projections/states.js';
import {
  EventsGateway,
  HEARTBEAT_SECONDS,
  MAX_CHANNEL_EXECUTIONS,
  MAX_CHANNELS_PER_ACTOR,
} from './events.gateway.js';

/** Views can be large. A page closes with the one that takes it past this much JSON. */
const MAX_PAGE_CHARACTERS = 8 * 1024 * 1024;

@Routes()
export class ExecutionRoutes {
  /** What an execution belongs to, if it is a task's attempt. The tasks supply it. */
  attemptOf?: (execution: string) => Pick<ExecutionView, 'task' | 'conversation'> | undefined;
  constructor(
    private readonly commands: ExecutionCommands,
    private readonly executions: Executions,
    private readonly sockets: EventsGateway,
    private readonly jobs: Jobs,
    private readonly bus: CommandBus,
    private readonly capabilities: Capabilities,
    private readonly outgoing: OutgoingMask,
  ) {}

  readonly handlers: Handlers = {
    'POST executions/report': ({ caller: { id: actor, metadata }, body, request }) => {
      const headers = request.headers as Record<string, string | undefined>;
      const workspace = headers[WORKSPACE_HEADER];
      return this.commands.report(body, {
        runner: { kind: 'reporter', actor, pid: body.pid },
        metadata,
        workspace: workspace && unescape(workspace),
        silenceSeconds: silenceOf(headers[SILENCE_HEADER]),
      });
    },
    'GET executions': ({ caller, query }) => this.list(caller, query),
    'GET executions/get': ({ caller, query: { id } }) =>
      this.view(id, this.executions.requireFor(caller, id)),
    'GET executions/events': ({ caller, query: { id, after = 0, limit = Infinity }, reply }) => {
      const json = this.history(caller, id, after, Math.min(limit, MAX_REPORT_EVENTS));
      return reply.type('application/json; charset=utf-8').send(json);
    },
    'GET executions/history': ({ caller, query: { id, after = 0 } }) =>
      this.streamed(caller, id, after, (part) => `${this.outgoing.json(part)}\n`),
    'GET executions/log': ({ caller, query: { id, after = 0 }, reply }) => {
      const text = this.streamed(caller, id, after, (part) => this.linesIn(part));
      reply.header('content-disposition', `attachment; filename="${id}.log"`);
      return text;
    },
    'POST executions/cancel': async ({ caller, body: { id } }) => {
      const answer = await this.commands.cancel(caller, id);
      return { ...answer, execution: { ...answer.execution, ...this.attemptOf?.(id) } };
    },
    'POST executions/start': ({ caller, body }) => this.jobs.start(caller, body.capability, body.input ?? {}),
    'GET executions/protocol': () => PROTOCOL_DESCRIPTION,
    'ALL executions/:action': ({ action }) => {
      const route = eachRoute().find(({ path, tag }) => tag && path === `/api/v1/executions/${action}`);
      if (route) throw new DecklogError('method_not_allowed', `This route takes ${route.method}.`);
      throw new DecklogError(
        'not_found',
        'There is no such route.',
        'An execution is at /api/v1/executions/get?id=ID.',
      );
    },
    'GET /events': () => {
      throw new DecklogError(
        'upgrade_required',
        '/events is a WebSocket.',
        'See /api/v1/executions/protocol.',
      );
    },

    'PUT capabilities/:id': async ({ caller, id, body }) => {
      await this.bus.execute(this.capabilities, id, caller.metadata, (known) =>
        registerCapability(known, body),
      );
      return { id, ...body };
    },
    'GET capabilities/:id': ({ id }) => ({ id, ...this.capabilities.require(id) }),
  };

  private view(id: string, execution: Execution): ExecutionView {
    return Object.assign(this.executions.view(id, execution), this.attemptOf?.(id));
  }

  /** The JSON of an `ExecutionHistory`. */
  private history(viewer: Actor, id: string, after: number, limit: number): string {
    const { state, lastSequence } = this.executions.requireFor(viewer, id);
    const events = this.executions.history.read(id, after, limit);
    const last_sequence = events.length > 0 ? after + events.length : Math.max(after, lastSequence);
    const rest: Omit<ExecutionHistory, 'events'> = {
      execution_id: id,
      state,
      last_sequence,
      more: last_sequence < lastSequence,
      truncated: false,
    };
    // `join` would copy the whole page once more.
    const listed = events.reduce((json, event) => (json ? `${json},${event}` : event), '');
    return `${JSON.stringify(rest).slice(0, -1)},"events":[${listed}]}`;
  }

  /** Checks access at once, and then reads only as fast as the answer is taken. */
  private streamed(viewer: Actor, id: string, after: number, textOf: (part: string) => string): Readable {
    const parts = this.executions.history.parts(
      id,
      after,
      this.executions.requireFor(viewer, id).lastSequence,
    );
    async function* texts(): AsyncGenerator<string> {
      for (const part of parts) {
        yield textOf(part);
        // A reader that keeps up would otherwise hold the event loop for the whole history.
        await nextTurn();
      }
    }
    return Readable.from(texts(), { objectMode: false });
  }

  /** Each line is masked by itself, as it is in an event, since its end may have cut a secret. */
  private linesIn(part: string): string {
    const { events } = JSON.parse(part) as HistoryPart;
    const lines = events.flatMap((event) => (event.type === 'execution.log' ? event.lines : []));
    return lines.map((line) => `${this.outgoing.mask.text(line)}\n`).join('');
  }

  private list(viewer: Actor, query: QueryOf<'GET executions'>): ExecutionList {
    const { executions } = this;
    const limit = Math.min(query.limit ?? Infinity, MAX_LISTED_EXECUTIONS);
    const { from, next } = listCursor(viewer.id, 'executions', query.cursor);
    const rows = executions.newest(viewer, query, from, limit + 1);
    const views: ExecutionView[] = [];
    let characters = 0;
    for (const { id, execution } of rows.slice(0, limit)) {
      views.push(this.view(id, execution));
      characters += JSON.stringify(views.at(-1)).length;
      if (characters > MAX_PAGE_CHARACTERS) break;
    }

    return {
      count: views.length,
      ...executions.counts(viewer),
      live_channels: this.sockets.count,
      executions: views,
      nextCursor: next(rows[views.length]?.listedAt),
    };
  }

  /** The `executions` of `/ws`. Not even the id of an execution reaches one who may not see it. */
  source(viewer: Actor): ProjectionSource {
    const { executions } = this;
    /** The agents' runs that were sent, since a grant can end and the viewer must then be told. */
    const shownByGrant = new Set<string>();
    return {
      changes: executions.changes.pipe(
        filter(({ id }) => shownByGrant.has(id) || executions.findFor(viewer, id) !== undefined),
      ),
      nextChange: (after) => executions.nextChange(viewer, after),
      presentValue: (id) => {
        const execution = executions.findFor(viewer, id);
        if (execution?.runner.kind === 'conversation') shownByGrant.add(id);
        else shownByGrant.delete(id);
        return execution ? this.view(id, execution) : null;
      },
    };
  }
}

function silenceOf(header: string | undefined): number | undefined {
  if (header === undefined) return undefined;
  const seconds = Number(header);
  if (Number.isInteger(seconds) && seconds >= 1 && seconds <= MAX_SILENCE_SECONDS) return seconds;
  const message = `Decklog-Silence-Seconds must be a whole number from 1 to ${MAX_SILENCE_SECONDS}.`;
  throw new DecklogError('invalid_input', message);
}

const PROTOCOL_DESCRIPTION = {
  protocol_version: EXECUTION_PROTOCOL,
  websocket: '/events',
  subscription: [
    {
      name: 'execution',
      description: 'An id to replay and then follow; repeatable. With none, all that happens from now.',
    },
    { name: 'after', description: 'The sequence to go on after: once, or once for each execution.' },
  ],
  heartbeat_seconds: HEARTBEAT_SECONDS,
  max_connections: MAX_CHANNELS_PER_ACTOR,
  // A replay has no bound, and the field must be a number.
  max_replay: Number.MAX_SAFE_INTEGER,
  event_types: EXECUTION_EVENT_TYPES,
  stream_types: STREAM_CONTROL_TYPES,
  // Without `discriminator`, which is no keyword of the standard.
  event_schema: { oneOf: ExecutionEvent.oneOf as object[] },
  stream_schema: { oneOf: StreamControl.oneOf as object[] },
  limits: {
    max_body_bytes: MAX_BODY_BYTES,
    max_frame_bytes: MAX_VALUE_BYTES,
    max_report_events: MAX_REPORT_EVENTS,
    max_listed_executions: MAX_LISTED_EXECUTIONS,
    max_view_items: MAX_VIEW_ITEMS,
    max_log_chars: MAX_LINE_CHARACTERS,
    max_running: MAX_RUNNING_JOBS,
    max_subscribed_executions: MAX_CHANNEL_EXECUTIONS,
    max_silence_seconds: MAX_SILENCE_SECONDS,
    silence_seconds: DEFAULT_SILENCE_SECONDS,
  },
};
