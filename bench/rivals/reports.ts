import { newExecutionId } from '../../libs/contracts/index.js';

/** Writes the reports of one execution, with the envelope that the protocol asks of each event. */
export class Reports {
  readonly id = newExecutionId();
  sequence = 1;

  of(bodies: object[]): string {
    const { id } = this;
    const timestamp = new Date().toISOString();
    const events = bodies.map((body) => {
      const sequence = (this.sequence += 1);
      return {
        schema_version: '1',
        event_id: `${id}#${sequence}`,
        execution_id: id,
        sequence,
        timestamp,
        ...body,
      };
    });
    return JSON.stringify({ id, capability: 'bench', title: 'Bench', pid: process.pid, events });
  }

  ofLines(lines: string[]): string {
    return this.of(lines.map((message) => ({ type: 'execution.log', data: { stream: 'stdout', message } })));
  }
}
