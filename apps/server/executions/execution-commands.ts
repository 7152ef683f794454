import { Inject, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Subject, type Observable } from 'rxjs';
import {
  DecklogError,
  DEFAULT_SILENCE_SECONDS,
  type CancelAnswer,
  type ExecutionRepository,
  type ReportAnswer,
  type ReportInput,
} from '../../../libs/contracts/index.js';
import { MAX_APPEND_BYTES, type EventLog } from '../../../libs/event-log/index.js';
import { CommandLoop, type Metadata, type Step } from '../../../libs/event-sourcing/index.js';
import {
  addsOnlyLines,
  appliedBy,
  cancelOutcome,
  cleanReport,
  executionStreams,
  loseRunner,
  noSuchExecution,
  requestCancel,
  requireRunner,
  takeReport,
  type Execution,
  type ExecutionStreamEvent,
  type Listed,
  type Runner,
} from '../../../libs/executions/index.js';
import type { Caller } from '../access/access.guard.js';
import { ADMIN } from '../access/actors.js';
import { systemMetadata } from '../access/system-metadata.js';
import { Placements } from '../hosting/placements.js';
import { EVENT_LOG } from '../startup/resources.js';
import { ReadModels } from '../storage/read-models.js';
import { ExecutionQueries } from './execution-queries.js';

/** What an append keeps for the envelopes and the small fields of two events. */
const ENVELOPE_BYTES = 4096;
const MAX_REMEMBERED_CODE_UNITS = 16 * 1024 * 1024;

/** Who reports, and the terms that count if this is the first report. */
export interface Reporting {
  runner: Runner;
  metadata: Metadata;
  workspace?: string;
  silenceSeconds?: number;
}

@Injectable()
export class ExecutionCommands {
  private readonly loop: CommandLoop<Execution | null, ExecutionStreamEvent>;
  /** A sensitive value is never stored, so only memory can find its echo in a report that leaves the input out. */
  private readonly openInputs = new LRUCache<string, { input: unknown }>({
    maxSize: MAX_REMEMBERED_CODE_UNITS,
    sizeCalculation: (held, id) => id.length + JSON.stringify(held).length,
  });
  private readonly accepted = new Subject<string>();
  /** The id in each report that this server takes, whether or not it stores anything. */
  readonly heard: Observable<string> = this.accepted;

  constructor(
    @Inject(EVENT_LOG) eventLog: EventLog,
    private readonly readModels: ReadModels,
    private readonly queries: ExecutionQueries,
    private readonly placements: Placements,
  ) {
    this.loop = new CommandLoop(eventLog, executionStreams, readModels.executions.streams);
  }

  async report(input: ReportInput, reporting: Reporting): Promise<ReportAnswer> {
    const { id } = input;
    const { runner, metadata, workspace, silenceSeconds = DEFAULT_SILENCE_SECONDS } = reporting;
    const { executions } = this.readModels;
    const listed = executions.find(id);
    // A later report cannot name another capability, and so cannot choose another schema.
    const schema = executions.capabilities.latest(listed?.capability ?? input.capability)?.state?.inputSchema;
    const report = cleanReport({ ...input, ...this.openInputs.get(id) }, schema, new Date().toISOString());
    // An agent's run has no stream of its own, so only the read model knows that its id is taken.
    if (listed) requireRunner(listed, runner);
    const terms = { repository: listed?.repository ?? (await this.repositoryOf(workspace)), silenceSeconds };

    const { events, before, state, position } = await this.loop.execute(id, metadata, (known, at) => {
      const taken = takeReport(known, { report, runner, terms, room: MAX_APPEND_BYTES - ENVELOPE_BYTES }, at);
      this.accepted.next(id);
      return taken;
    });
    if (state?.finishedAt) this.openInputs.delete(id);
    else if (schema && input.input && !this.openInputs.has(id))
      this.openInputs.set(id, { input: input.input });
    // Lines are no part of the answer, so their reporter need not wait for the read models.
    const isAnswerKnown = addsOnlyLines(events) && listed?.lastSequence === before?.lastSequence;
    if (!isAnswerKnown) await this.readModels.runner.reach(position);
    const execution = state ?? this.projected(id);
    return {
      applied: appliedBy(events),
      through: execution.through,
      cancel_requested: execution.cancelRequested,
      execution: executions.view(id, execution),
    };
  }

  async cancel(caller: Caller, id: string): Promise<CancelAnswer> {
    const listed = this.queries.require(caller, id);
    if (listed.runner.kind === 'server' && caller.role !== 'admin')
      throw new DecklogError('forbidden', "Only an admin can cancel one of Decklog's own jobs.");
    let before = listed;
    if (requestCancel(listed, new Date().toISOString()).length > 0) {
      const step = await this.execute(id, caller.metadata, (known, at) =>
        known ? requestCancel(known, at) : [],
      );
      before = step.before ?? listed;
    }
    const execution = this.readModels.executions.view(id, this.projected(id));
    return { outcome: cancelOutcome(before), cancellable: listed.cancellable, execution };
  }

  /** Fails an execution as `unavailable`, unless its runner has been heard of since it was listed. */
  async lose({ id, execution: { heardAt } }: Listed, message: string): Promise<void> {
    await this.execute(id, systemMetadata('reactor'), (known, at) =>
      known ? loseRunner(known, { id, heardAt, message }, at) : [],
    );
  }

  private async execute(
    id: string,
    metadata: Metadata,
    decide: (known: Execution | null, at: string) => ExecutionStreamEvent[],
  ): Promise<Step<Execution | null, ExecutionStreamEvent>> {
    const step = await this.loop.execute(id, metadata, decide);
    await this.readModels.runner.reach(step.position);
    return step;
  }

  private projected(id: string): Execution {
    const execution = this.readModels.executions.find(id);
    if (!execution) throw noSuchExecution();
    return execution;
  }

  /** The name is only a label and gives no access, so any reporter may use any. */
  private async repositoryOf(name: string | undefined): Promise<ExecutionRepository> {
    const { workspaces } = await this.placements.inventoryFor(ADMIN);
    const workspace = workspaces.find(({ id }) => name === undefined || id === name);
    if (workspace) return { name: workspace.id, id: workspace.sourceRootRef };
    if (name === undefined) return { name: 'none', id: 'none' };
    throw new DecklogError(
      'invalid_input',
      `There is no workspace ${name}.`,
      "Leave it out for the server's first one.",
    );
  }
}
