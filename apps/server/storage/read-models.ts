import { Inject, Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import type { Logger } from 'pino';
import { Subject } from 'rxjs';
import {
  actorStreams,
  ActorTables,
  StoredBytes,
  type ActorChange,
  type ActorEvent,
  type ActorState,
} from '../../../libs/access/index.js';
import { AttentionReadModel } from '../../../libs/attention/index.js';
import { AuditTrail, CursorHorizon, WithheldSecrets } from '../../../libs/audit/index.js';
import { ConversationReadModel } from '../../../libs/conversations/index.js';
import { LogDiverged, type EventLog, type UnreadableEvent } from '../../../libs/event-log/index.js';
import {
  markDamaged,
  ProjectionRunner,
  StoppedStreams,
  StreamProjection,
  watchForDamage,
  type ReadModelDatabase,
  type ReadModelsDamaged,
} from '../../../libs/event-sourcing/index.js';
import { ExecutionReadModel } from '../../../libs/executions/index.js';
import {
  hostStreams,
  Roster,
  serverStreams,
  type HostEvent,
  type KnownHost,
  type KnownServer,
  type ServerEvent,
} from '../../../libs/fleet/index.js';
import { TaskTexts } from '../../../libs/search/index.js';
import { TaskReadModel } from '../../../libs/tasks/index.js';
import { UsageReadModel } from '../../../libs/usage/index.js';
import { recordAgentRun } from '../executions/agent-runs.js';
import { EVENT_LOG, LOGGER, READ_MODEL_DATABASE } from '../startup/resources.js';

/** Every projection, and the runner that feeds them. They are level with the log before anything is served. */
@Injectable()
export class ReadModels implements OnModuleInit, OnApplicationShutdown {
  readonly runner: ProjectionRunner;
  readonly stopped: StoppedStreams;
  /** Tells of each event at which a stream stops from now on. */
  readonly stops = new Subject<UnreadableEvent>();
  /** Tells whenever a query meets a damaged page. */
  readonly damage = new Subject<ReadModelsDamaged>();
  readonly withheld: WithheldSecrets;
  readonly horizon: CursorHorizon;
  readonly actorTables: ActorTables;
  readonly actors: StreamProjection<ActorState, ActorEvent, ActorChange>;
  readonly storedBytes: StoredBytes;
  readonly servers: Roster<KnownServer, ServerEvent>;
  readonly hosts: Roster<KnownHost, HostEvent>;
  readonly conversations: ConversationReadModel;
  readonly executions: ExecutionReadModel;
  readonly tasks: TaskReadModel;
  readonly attention: AttentionReadModel;
  readonly usage: UsageReadModel;
  readonly audit: AuditTrail;

  constructor(
    @Inject(EVENT_LOG) eventLog: EventLog,
    @Inject(READ_MODEL_DATABASE) database: ReadModelDatabase,
    @Inject(LOGGER) private readonly log: Logger,
  ) {
    watchForDamage(database, (damage) => {
      if (!database.memory) markDamaged(database.name);
      this.damage.next(damage);
    });
    this.stopped = StoppedStreams.of(database);
    this.runner = new ProjectionRunner(eventLog, database, (event) => {
      this.logStopped(event);
      this.stops.next(event);
    });
    this.withheld = new WithheldSecrets(eventLog, database);
    this.horizon = new CursorHorizon(eventLog, database);
    this.actorTables = new ActorTables(database);
    this.actors = new StreamProjection(eventLog, database, actorStreams, this.actorTables);
    this.storedBytes = new StoredBytes(database);
    this.servers = new Roster(eventLog, database, serverStreams);
    this.hosts = new Roster(eventLog, database, hostStreams);
    this.attention = new AttentionReadModel(eventLog, database);
    this.audit = new AuditTrail(database);
    this.executions = new ExecutionReadModel(eventLog, database, (step) => {
      this.attention.noteExecution(step);
      this.audit.noteExecution(step);
    });
    this.usage = new UsageReadModel(database);
    this.conversations = new ConversationReadModel(eventLog, database, (step) => {
      recordAgentRun(this.executions, step);
      this.attention.noteConversation(step);
      this.usage.recordConversation(step);
      this.audit.noteConversation(step);
    });
    const taskTexts = new TaskTexts(database);
    this.tasks = new TaskReadModel(eventLog, database, (step) => {
      this.attention.noteTask(step);
      this.usage.recordTask(step);
      taskTexts.record(step);
      this.audit.noteTask(step);
    });
  }

  onModuleInit(): Promise<void> {
    for (const event of this.stopped.all()) this.logStopped(event);
    // The secrets come first, so that nothing stored after a withholding is sent without it.
    const projections = [
      this.withheld.projection,
      this.horizon.projection,
      this.actors,
      this.storedBytes,
      this.servers.projection,
      this.hosts.projection,
      this.conversations.projection,
      this.executions,
      this.tasks.projection,
      this.attention,
      this.audit,
    ];
    return this.runner.start(projections, (err) => {
      // The watch on the log tells of that once, and not at every try.
      if (!(err instanceof LogDiverged))
        this.log.error({ err }, 'The read models could not follow the log, and will try again');
    });
  }

  onApplicationShutdown(): Promise<void> {
    return this.runner.stop();
  }

  private logStopped({ stream, revision, message, cause }: UnreadableEvent): void {
    this.log.error({ stream, revision, err: cause }, message);
  }
}
