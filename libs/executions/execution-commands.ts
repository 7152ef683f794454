import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Subject } from 'rxjs';
import { ADMIN } from '../access/index.js';
import type { Caller } from '../api/index.js';
import {
  DecklogError,
  DEFAULT_SILENCE_SECONDS,
  type CancelAnswer,
  type ExecutionRepository,
  type ReportAnswer,
  type ReportInput,
} from '../contracts/index.js';
import { MAX_APPEND_BYTES } from '../event-log/index.js';
import { CommandBus, systemMetadata, type Metadata } from '../event-sourcing/index.js';
import { Placements } from '../hosts/index.js';
import { cancelOutcome, loseRunner, requestCancel, type Execution, type Runner } from './domain/execution.js';
import { addsOnlyLines, appliedBy, cleanReport, requireRunner, takeReport } from './domain/take-report.js';
import { Executions, type Listed } from './projections/executions.js';
import { Capabilities, ExecutionStates } from './projections/states.js';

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
  /** A sensitive value is never stored, so only memory can find its echo in a report that leaves the input out. */
  private readonly openInputs = new LRUCache<string, { input: unknown }>({
    maxSize: MAX_REMEMBERED_CODE_UNITS,
    sizeCalculation: (held, id) => id.length + JSON.stringify(held).length,
  });

  /** The id in each report that this server takes, whether or not it stores anything. */
  readonly heard = new Subject<string>();

  constructor(
    private readonly bus: CommandBus,
    private readonly states: ExecutionStates,
    private readonly capabilities: Capabilities,
    private readonly executions: Executions,

    private readonly placements: Placements,
  ) {}

  async report(input: ReportInput, reporting: Reporting): Promise<ReportAnswer> {
    const { id } = input;
    const { runner, metadata, workspace, silenceSeconds = DEFAULT_SILENCE_SECONDS } = reporting;
    const listed = this.find(id);
    // A later report cannot name another capability, and so cannot choose another schema.
    const schema = this.capabilities.find(listed?.capability ?? input.capability)?.inputSchema;
    const report = cleanReport({ ...input, ...this.openInputs.get(id) }, schema, new Date().toISOString());
    // An agent's run has no stream of its own, so only the read model knows that its id is taken.
    if (listed) requireRunner(listed, runner);
    const terms = { repository: listed?.repository ?? (await this.repositoryOf(workspace)), silenceSeconds };

    const step = await this.bus.append(this.states, id, metadata, (known, { at }) => {
      const taken = takeReport(known, { report, runner, terms, room: MAX_APPEND_BYTES - ENVELOPE_BYTES }, at);
      this.heard.next(id);
      return taken;
    });
    const { events, before, state } = step;
    if (state?.finishedAt) this.openInputs.delete(id);
    else if (schema && input.input && !this.openInputs.has(id))
      this.openInputs.set(id, { input: input.input });
    // Lines are no part of the answer, so their reporter need not wait for the read models.
    const isAnswerKnown = addsOnlyLines(events) && listed?.lastSequence === before?.lastSequence;
    if (!isAnswerKnown) await this.bus.projected(step);
    const execution = this.states.existing(state);
    return {
      applied: appliedBy(events),
      through: execution.through,
      cancel_requested: execution.cancelRequested,
      execution: this.executions.view(id, execution),
    };
  }

  async cancel(caller: Caller, id: string): Promise<CancelAnswer> {
    const listed = this.executions.requireFor(caller, id);
    if (listed.runner.kind === 'server' && caller.role !== 'admin')
      throw new DecklogError('forbidden', "Only an admin can cancel one of Decklog's own jobs.");
    let before = listed;
    if (requestCancel(listed, new Date().toISOString()).length > 0) {
      const step = await this.bus.execute(this.states, id, caller.metadata, (known, { at }) =>
        known ? requestCancel(known, at) : [],
      );
      before = step.before ?? listed;
    }
    const execution = this.executions.view(id, this.find(id) ?? listed);
    return { outcome: cancelOutcome(before), cancellable: listed.cancellable, execution };
  }

  /** Fails an execution as `unavailable`, unless its runner has been heard of since it was listed. */
  async lose({ id, execution: { heardAt } }: Listed, message: string): Promise<void> {
    await this.bus.execute(this.states, id, systemMetadata('reactor'), (known, { at }) =>
      known ? loseRunner(known, { id, heardAt, message }, at) : [],
    );
  }

  /** Does not check access. An execution that is being reported on is in memory. */
  private find(id: string): Execution | undefined {
    this.executions.status.requireCaughtUp();
    return this.states.cached(id)?.state ?? this.executions.find(id);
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
