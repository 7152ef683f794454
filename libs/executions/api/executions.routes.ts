import { unescape } from 'node:querystring';
import { Routes, type Handlers } from '../../api/index.js';
import {
  DecklogError,
  MAX_REPORT_EVENTS,
  MAX_SILENCE_SECONDS,
  SILENCE_HEADER,
  WORKSPACE_HEADER,
} from '../../contracts/index.js';
import { eachRoute } from '../../contracts/routes/index.js';
import { CommandBus } from '../../event-sourcing/index.js';
import { registerCapability } from '../domain/capabilities/capability.js';
import { ExecutionCommands } from '../execution-commands.js';
import { ExecutionQueries } from '../execution-queries.js';
import { Jobs } from '../processes/jobs.js';
import { Capabilities } from '../projections/executions.js';
import { EventsGateway } from './events.gateway.js';
import { PROTOCOL_DESCRIPTION } from './protocol-description.js';

@Routes()
export class ExecutionRoutes {
  constructor(
    private readonly commands: ExecutionCommands,
    private readonly queries: ExecutionQueries,
    private readonly sockets: EventsGateway,
    private readonly jobs: Jobs,
    private readonly bus: CommandBus,
    private readonly capabilities: Capabilities,
  ) {}

  readonly handlers: Handlers = {
    'POST executions/report': ({ caller: { id: actor, metadata }, body, request }) => {
      const { [WORKSPACE_HEADER]: workspace, [SILENCE_HEADER]: silence } = request.headers as Record<
        string,
        string | undefined
      >;
      const runner = { kind: 'reporter', actor, pid: body.pid } as const;
      return this.commands.report(body, {
        runner,
        metadata,
        workspace: workspace && unescape(workspace),
        silenceSeconds: silenceOf(silence),
      });
    },
    'GET executions': ({ caller, query }) => ({
      ...this.queries.list(caller, query),
      live_channels: this.sockets.count,
    }),
    'GET executions/get': ({ caller, query }) => this.queries.view(caller, query.id),
    'GET executions/events': ({ caller, query: { id, after = 0, limit = Infinity }, reply }) => {
      const json = this.queries.history(caller, id, after, Math.min(limit, MAX_REPORT_EVENTS));
      return reply.type('application/json; charset=utf-8').send(json);
    },
    'POST executions/cancel': ({ caller, body }) => this.commands.cancel(caller, body.id),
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
}

function silenceOf(header: string | undefined): number | undefined {
  if (header === undefined) return undefined;
  const seconds = Number(header);
  if (Number.isInteger(seconds) && seconds >= 1 && seconds <= MAX_SILENCE_SECONDS) return seconds;
  throw new DecklogError(
    'invalid_input',
    `Decklog-Silence-Seconds must be a whole number from 1 to ${MAX_SILENCE_SECONDS}.`,
  );
}
