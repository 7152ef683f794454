import { PendingReplies, type DriverPorts } from '../driver.js';
import { UsageMeter } from './answer.js';
import type * as Claude from './frames.js';
import type { SideWork } from './side-work.js';
import { questionOf } from './tools.js';

const GET_USAGE = { subtype: 'get_usage', skip_behaviors: true };

/** The requests that go to Claude Code and come from it, beside its messages. */
export class Requests {
  readonly meter = new UsageMeter();
  private readonly replies = new PendingReplies<Claude.ControlReply>();
  /** Questions wait here for the usage of the answer that led to them, so that a budget is checked first. */
  private readonly unasked = new Map<string, { frame: Claude.ControlRequest; isCounted: boolean }>();

  constructor(
    private readonly ports: DriverPorts,
    private readonly sideWork: SideWork,
  ) {}

  make(request: { subtype: string } & Record<string, unknown>): Promise<Claude.ControlReply['response']> {
    return new Promise((resolve, reject) => {
      this.send(request, ({ subtype, response, error = 'no reason given' }) => {
        if (subtype === 'success') resolve(response);
        else reject(new Error(`Claude Code refused ${request.subtype}: ${error}`));
      });
    });
  }

  send(request: object, onReply: (reply: Claude.ControlReply) => void): void {
    this.ports.write({ type: 'control_request', request_id: this.replies.expect(onReply), request });
  }

  async takeReply(reply: Claude.ControlReply): Promise<void> {
    this.replies.deliver(reply.request_id, reply);
    for (const [id, { frame, isCounted }] of this.unasked) {
      if (!isCounted) return;
      this.unasked.delete(id);
      const question = questionOf(frame, this.ports.write);
      this.sideWork.announce(question, frame.request.agent_id);
      await this.ports.gate.ask(question);
    }
  }

  ask(frame: Claude.ControlRequest): void {
    const waiting = { frame, isCounted: false };
    this.unasked.set(frame.request_id, waiting);
    this.readUsage(() => (waiting.isCounted = true));
  }

  withdraw(request: string): void {
    this.unasked.delete(request);
    this.ports.gate.withdraw(({ id }) => id === request);
  }

  async totals(): Promise<Claude.ModelTotals | undefined> {
    return (await this.make(GET_USAGE))?.session?.model_usage;
  }

  /** Totals come unasked only when a turn ends, which a stopped turn never does. */
  readUsage(onRead?: () => void): void {
    this.send(GET_USAGE, ({ response }) => {
      this.measure(response?.session?.model_usage);
      this.sideWork.meterLater();
      onRead?.();
    });
  }

  measure(totals?: Claude.ModelTotals): void {
    for (const observation of this.meter.advance(totals)) this.ports.emit(observation);
  }
}
