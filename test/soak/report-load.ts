import { setTimeout as sleep } from 'node:timers/promises';
import { DecklogClient, type ClientOptions } from '../../libs/client/index.js';
import { newExecutionId, type ReportInput } from '../../libs/contracts/index.js';
import { completed, line, started } from '../executions/reports.js';
import { throughOutages, unlessMissing, type Load, type Rig } from './rig.js';

const LINES = Array.from({ length: 198 }, (_, index) => `Line ${index}`);
const BODIES = [started, ...LINES.map(line), completed()];
const EVENTS_PER_REPORT = 10;
const PAUSE_MS = 20;

/** A reporter that repeats what was not answered, and never what was. */
export class ReportLoad implements Load {
  readonly name = 'reports';
  readonly lanes = 2;
  done = 0;
  private readonly client: DecklogClient;
  private readonly executions: string[] = [];

  constructor(
    private readonly rig: Rig,
    caller: ClientOptions,
  ) {
    this.client = new DecklogClient(caller);
  }

  async work(): Promise<void> {
    const id = newExecutionId();
    this.executions.push(id);
    for (let sent = 0; sent < BODIES.length; sent += EVENTS_PER_REPORT) {
      const events = BODIES.slice(sent, sent + EVENTS_PER_REPORT).map((body, index) => {
        // The first event is the server's own.
        const sequence = sent + index + 2;
        const heading = { schema_version: '1', event_id: `${id}#${sequence}`, execution_id: id, sequence };
        return { ...heading, timestamp: new Date().toISOString(), ...body };
      });
      const report = { id, capability: 'soak', title: 'Soak', pid: 1, cancellable: false, events };
      const { through } = await throughOutages(() => this.client.sendReport(report as ReportInput));
      this.rig.require('lost', through === events.at(-1)!.sequence, `${id} fell back to event ${through}.`);
      this.done += 1;
      await sleep(PAUSE_MS);
    }
  }

  async audit(): Promise<string> {
    for (const id of this.executions) {
      const history = await this.client.listExecutionEvents(id, { limit: 500 }).catch(unlessMissing);
      const lines = history?.events.flatMap((event) =>
        event.type === 'execution.log' ? event.data.message : [],
      );
      const distinct = [...new Set(lines)];
      const isWhole = history?.state === 'succeeded' && distinct.join() === LINES.join();
      this.rig.require('lost', isWhole, `${id} is ${history?.state}, with ${distinct.length} of its lines.`);
      this.rig.require('twice', distinct.length === (lines?.length ?? 0), `${id} holds a line twice.`);
    }
    return `${this.executions.length} executions, in ${this.done} reports`;
  }
}
