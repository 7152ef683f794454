import { unescape } from 'node:querystring';
import { All, Body, Controller, Get, Header, Headers, Param, Post, Query } from '@nestjs/common';
import { ApiBody, ApiExcludeEndpoint, ApiHeader, ApiTags } from '@nestjs/swagger';
import {
  CancelAnswer,
  CancelInput,
  DecklogError,
  EXECUTION_ID,
  EXECUTION_STATES,
  ExecutionHistory,
  ExecutionList,
  ExecutionView,
  MAX_LINE_CHARACTERS,
  MAX_LISTED_EXECUTIONS,
  MAX_REPORT_EVENTS,
  MAX_SILENCE_SECONDS,
  ReportAnswer,
  ReportInput,
  SILENCE_HEADER,
  StartInput,
  WORKSPACE_HEADER,
  type Role,
} from '../../../libs/contracts/index.js';
import { requireValid } from '../../../libs/contracts/validation.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { OpenToLoopback } from '../access/open-loopback.js';
import { ChoiceField, IntegerParameter, PatternField, TextField } from '../http/field-rules.js';
import { ADMINS, GRANTEES, Route } from '../http/route.js';
import { StoresContent } from '../limits/storage-quota.js';
import { Channels } from './channels.js';
import { ExecutionCommands } from './execution-commands.js';
import { ExecutionQueries } from './execution-queries.js';
import { Jobs } from './jobs/jobs.js';
import { PROTOCOL_DESCRIPTION } from './protocol-description.js';

const PREFIX = 'api/v1/executions';
const REPORTERS: readonly Role[] = ['admin', 'member', 'service'];
const METHODS = new Map(
  Object.entries({
    report: 'POST',
    cancel: 'POST',
    start: 'POST',
    get: 'GET',
    events: 'GET',
    protocol: 'GET',
  }),
);

class IdQuery {
  @PatternField(EXECUTION_ID) id!: string;
}

class HistoryQuery extends IdQuery {
  @IntegerParameter(0, Number.MAX_SAFE_INTEGER) after = 0;
  @IntegerParameter(1, Number.MAX_SAFE_INTEGER) limit: number = MAX_REPORT_EVENTS;
}

class ListQuery {
  @ChoiceField(EXECUTION_STATES, { optional: true }) state?: (typeof EXECUTION_STATES)[number];
  @TextField(0, MAX_LINE_CHARACTERS, { optional: true }) capability?: string;
  @TextField(0, 1024, { optional: true }) cursor = '';
  @IntegerParameter(1, Number.MAX_SAFE_INTEGER) limit: number = MAX_LISTED_EXECUTIONS;
}

@ApiTags('Executions')
@Controller()
export class ExecutionsController {
  constructor(
    private readonly commands: ExecutionCommands,
    private readonly queries: ExecutionQueries,
    private readonly channels: Channels,
    private readonly jobs: Jobs,
  ) {}

  @Post(`${PREFIX}/report`)
  @Route(REPORTERS, 'Report on work that you run. The first report creates the execution', ReportAnswer)
  @OpenToLoopback()
  @ApiBody({ schema: ReportInput as object })
  @ApiHeader({ name: SILENCE_HEADER, required: false })
  @ApiHeader({ name: WORKSPACE_HEADER, required: false })
  @StoresContent()
  report(
    @CalledBy() { id: actor, metadata }: Caller,
    @Body() body: unknown,
    @Headers() headers: Record<string, string | undefined>,
  ): Promise<ReportAnswer> {
    const report = requireValid(ReportInput, body ?? {}, 'report');
    return this.commands.report(report, {
      runner: { kind: 'reporter', actor, pid: report.pid },
      metadata,
      workspace: headers[WORKSPACE_HEADER] && unescape(headers[WORKSPACE_HEADER]),
      silenceSeconds: silenceOf(headers[SILENCE_HEADER]),
    });
  }

  @Get(PREFIX)
  @Route(GRANTEES, 'List the executions that you may see, newest first', ExecutionList)
  @OpenToLoopback()
  list(@CalledBy() caller: Caller, @Query() { cursor, limit, state, capability }: ListQuery): ExecutionList {
    const page = this.queries.list(
      caller,
      { state, capability },
      cursor,
      Math.min(limit, MAX_LISTED_EXECUTIONS),
    );
    return { ...page, live_channels: this.channels.count };
  }

  @Get(`${PREFIX}/get`)
  @Route(GRANTEES, 'Get an execution', ExecutionView)
  @OpenToLoopback()
  get(@CalledBy() caller: Caller, @Query() { id }: IdQuery): ExecutionView {
    return this.queries.view(caller, id);
  }

  @Get(`${PREFIX}/events`)
  @Route(GRANTEES, "Read an execution's events after a sequence", ExecutionHistory)
  @OpenToLoopback()
  @Header('content-type', 'application/json; charset=utf-8')
  events(@CalledBy() caller: Caller, @Query() { id, after, limit }: HistoryQuery): string {
    return this.queries.history(caller, id, after, Math.min(limit, MAX_REPORT_EVENTS));
  }

  @Post(`${PREFIX}/cancel`)
  @Route(REPORTERS, 'Ask an execution to stop', CancelAnswer)
  @OpenToLoopback()
  @ApiBody({ schema: CancelInput as object })
  cancel(@CalledBy() caller: Caller, @Body() body: unknown): Promise<CancelAnswer> {
    return this.commands.cancel(caller, requireValid(CancelInput, body ?? {}, 'body').id);
  }

  @Post(`${PREFIX}/start`)
  @Route(ADMINS, "Start one of Decklog's own jobs", ExecutionView)
  @ApiBody({ schema: StartInput as object })
  start(@CalledBy() caller: Caller, @Body() body: unknown): Promise<ExecutionView> {
    const { capability, input } = requireValid(StartInput, body ?? {}, 'body');
    return this.jobs.start(caller, capability, input ?? {});
  }

  @Get(`${PREFIX}/protocol`)
  @Route(GRANTEES, 'Describe the /events socket, its frames, and the limits')
  @OpenToLoopback()
  protocol(): object {
    return PROTOCOL_DESCRIPTION;
  }

  @All(`${PREFIX}/:action`)
  @Route('public', 'Refuse another method')
  @ApiExcludeEndpoint()
  otherMethod(@Param('action') action: string): never {
    const method = METHODS.get(action);
    if (method) throw new DecklogError('method_not_allowed', `This route takes ${method}.`);
    throw new DecklogError(
      'not_found',
      'There is no such route.',
      `An execution is at /${PREFIX}/get?id=ID.`,
    );
  }

  @Get('events')
  @Route('public', 'Follow executions. This is a WebSocket')
  socket(): never {
    throw new DecklogError('upgrade_required', '/events is a WebSocket.', `See /${PREFIX}/protocol.`);
  }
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
