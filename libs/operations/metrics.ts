import { Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { OpenSockets } from '../access/index.js';
import { LiveRuns, type Load } from '../conversations/index.js';
import { LogWatch, Projector, WatchedLog } from '../event-sourcing/index.js';
import { Hosts } from '../hosts/index.js';
import { TaskList } from '../tasks/index.js';

const APPEND_BUCKETS_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

@Injectable()
export class Metrics {
  readonly registry = new Registry();

  constructor(
    eventLog: WatchedLog,
    watch: LogWatch,
    sockets: OpenSockets,
    projector: Projector,
    hosts: Hosts,
    runs: LiveRuns,
    tasks: TaskList,
  ) {
    collectDefaultMetrics({ register: this.registry });
    const appends = new Histogram({
      name: 'decklog_append_duration_seconds',
      help: "How long this server's appends took, with their retries.",
      labelNames: ['outcome'],
      buckets: APPEND_BUCKETS_SECONDS,
      registers: [this.registry],
    });
    for (const outcome of ['stored', 'conflict', 'failed']) appends.zero({ outcome });
    eventLog.appends.subscribe(({ outcome, seconds }) => appends.observe({ outcome }, seconds));

    this.gauge('log_up', 'Whether the log answers this server.', () => Number(!eventLog.isAway));
    this.gauge(
      'projection_lag_seconds',
      "How long this server's read models take to reach the log's head.",
      () => watch.lagSeconds,
    );
    this.gauge('sockets', 'Open sockets on /ws of this server.', () => sockets.onWs);
    const states: Gauge = new Gauge({
      name: 'decklog_projection_state',
      help: 'Is 1 for the state that a projection is in on this server: caught-up, rebuilding or stopped.',
      labelNames: ['projection', 'state'],
      registers: [this.registry],
      collect() {
        states.reset();
        for (const { status } of projector.projections)
          states.set({ projection: status.options.name, state: status.state }, 1);
      },
    });

    const load = (): Load => runs.loadOn(hosts.known.keys());
    const connected = (): string[] => [...hosts.known.keys()].filter((id) => hosts.isConnected(id));
    this.gauge('connected_hosts', 'Hosts that have joined any server.', () => connected().length);
    this.gauge('agents', 'Agents that are not stopped.', () => load().agents);
    this.gauge('running_turns', 'Agents in a turn or a compaction.', () => load().runningTurns);
    this.gauge('queued_prompts', 'Prompts that wait for their agent.', () => load().queuedPrompts);
    this.gauge('queued_tasks', 'Tasks that wait for a worker.', () =>
      tasks.status.state === 'caught-up' ? tasks.countClaimable() : NaN,
    );
    this.gauge('pending_approvals', 'Tool calls that wait for a person.', () => load().pendingApprovals);
  }

  private gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name: `decklog_${name}`,
      help,
      registers: [this.registry],
      collect: () => gauge.set(read()),
    });
  }
}
