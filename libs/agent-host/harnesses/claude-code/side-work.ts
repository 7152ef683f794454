import type { ObservationOf } from '../../../contracts/index.js';
import { contentText, type DriverPorts } from '../driver.js';
import { blockOf } from './answer.js';
import type * as Claude from './frames.js';
import { takeToolResults } from './tools.js';
import type { Question } from '../../observations/gate.js';

/** No frame marks the end of a subagent's call to the model, so the totals are read this often while one runs. */
const METER_MS = 1000;
/** The end of background work is told with the turn that it starts, so that the agent never looks done in between. */
const WAKE_MS = 1000;
const ENDINGS = { completed: 'done', failed: 'failed', stopped: 'cut-off' } as const;

interface Task {
  /** Our id of the call that started it. */
  call: string;
  isSubagent: boolean;
  isInBackground: boolean;
}

/** Follows Claude Code's subagents and background commands, which it calls tasks. */
export class SideWork {
  private readonly live = new Map<string, Task>();
  /** By the id of each task that has been a subagent. One that is resumed goes on under its first call. */
  private readonly parents = new Map<string, string>();
  private readonly endings: ObservationOf<'background-changed'>[] = [];
  private metering: NodeJS.Timeout | undefined;

  constructor(
    private readonly ports: DriverPorts,
    private readonly measure: () => void,
  ) {}

  get ids(): string[] {
    return [...this.live.keys()];
  }

  get hasSubagents(): boolean {
    return [...this.live.values()].some(({ isSubagent }) => isSubagent);
  }

  takeTask(frame: Claude.TaskFrame): void {
    const { transcript, emit } = this.ports;
    const { task_id: id } = frame;
    if (frame.subtype === 'task_started') {
      const call = transcript.calls.named(frame.tool_use_id ?? '')[0]?.id ?? this.parents.get(id);
      if (call === undefined || frame.ambient) return;
      const isSubagent = frame.task_type === 'local_agent';
      this.live.set(id, { call, isSubagent, isInBackground: false });
      if (isSubagent && !this.parents.has(id)) this.parents.set(id, call);
      if (isSubagent) this.meterLater();
    }
    const task = this.live.get(id);
    if (!task) return;
    if (frame.subtype === 'task_notification') return this.end(task, frame);
    const isInBackground = (frame.subtype === 'task_updated' ? frame.patch : frame).is_backgrounded;
    if (task.isInBackground || !(isInBackground ?? frame.subtype === 'task_started')) return;
    task.isInBackground = true;
    this.tellEndings();
    emit({ type: 'background-changed', call: task.call, state: 'background' });
  }

  /** A subagent's blocks come whole, and among those of others, so each is a message. */
  takeMessage(frame: Claude.AssistantFrame | Claude.UserFrame): void {
    const [{ transcript }, agent] = [this.ports, frame.agent_id ?? ''];
    // What a stopped subagent still says comes after the end of its turn, which has closed its calls.
    if (this.parents.has(agent) && !this.live.has(agent)) return;
    // One that a skill runs in is no task.
    const parent = this.parents.get(agent) ?? transcript.calls.named(frame.parent_tool_use_id ?? '')[0]?.id;
    if (frame.type === 'user') takeToolResults(frame, this.ports);
    else if (frame.is_api_error_message)
      transcript.addNotice(contentText(frame.message.content), frame.uuid, parent);
    else transcript.addOfSubagent(parent, frame.message.content.map(blockOf), frame.uuid);
  }

  /** A subagent's question can overtake the message that makes the call. */
  announce({ id, call, input }: Question, agent = ''): void {
    const parent = this.parents.get(agent);
    if (parent) this.ports.transcript.addOfSubagent(parent, [{ type: 'tool-call', call, input }], id);
  }

  takeRetry(retry: Claude.SubagentRetry | undefined): void {
    if (!retry) return;
    const text = `The model failed: ${retry.error_category} (retry ${retry.attempt} of ${retry.max_retries})`;
    this.ports.transcript.addNotice(text, undefined, this.parents.get(retry.agent_id));
  }

  tellEndings(): void {
    for (const ending of this.endings.splice(0)) this.ports.emit(ending);
  }

  private end(
    { call, isSubagent, isInBackground }: Task,
    { task_id: id, status, summary }: Extract<Claude.TaskFrame, { subtype: 'task_notification' }>,
  ): void {
    this.live.delete(id);
    if (isSubagent) this.measure();
    if (!isInBackground) return;
    if (!isSubagent && status !== 'stopped') this.ports.transcript.addNotice(summary);
    this.endings.push({ type: 'background-changed', call, state: ENDINGS[status] });
    if (status === 'stopped' || isSubagent) this.tellEndings();
    else setTimeout(() => this.tellEndings(), WAKE_MS).unref();
  }

  /** Only the reply to one reading sets up the next, so they end with the harness. */
  meterLater(): void {
    clearTimeout(this.metering);
    if (this.hasSubagents) this.metering = setTimeout(this.measure, METER_MS).unref();
  }
}
