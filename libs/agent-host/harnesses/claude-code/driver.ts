import { randomUUID } from 'node:crypto';
import { isUuid } from '../../ids.js';
import {
  contentText,
  type Driver,
  type DriverPorts,
  type NativePrompt,
  type TurnOutcome,
} from '../driver.js';
import { Answer, CompactCommand } from './answer.js';
import { controlsOf } from './controls.js';
import { promptFrame } from './prompts.js';
import { planReminder } from './questions.js';
import { Requests } from './requests.js';
import { SideWork } from './side-work.js';
import { answerHook, HOOKS, takeToolResults } from './tools.js';
import type * as Claude from './frames.js';

const TOOL_FRAMES = new Set(['control_request', 'control_cancel_request', 'user']);

/** Speaks Claude Code's stream-json mode. */
export class ClaudeDriver implements Driver {
  readonly controls = controlsOf((request) => this.requests.make(request));
  private readonly queued = new Set<string>();
  private readonly failedServers = new Set<string>();
  private promptId: string | null = null;
  private answer: Answer | null = null;
  /** While an answer streams: frames about its calls, which must not be seen before the calls themselves. */
  private deferred: Claude.ClaudeFrame[] | null = null;
  private compactionEntry: string | null = null;
  private compacting: CompactCommand | null = null;
  private errorShown = false;
  private outcome: TurnOutcome | null = null;
  /** From the start of a turn to its result. */
  private isInTurn = false;
  private isIdle = true;
  private planning = false;
  private readonly sideWork: SideWork;
  private readonly requests: Requests;

  constructor(private readonly ports: DriverPorts) {
    this.sideWork = new SideWork(ports, () => this.requests.readUsage());
    this.requests = new Requests(ports, this.sideWork);
  }

  async greet(): Promise<void> {
    await this.requests.make({ subtype: 'initialize', hooks: HOOKS, forwardSubagentText: true });
    this.requests.meter.advance(await this.requests.totals());
  }

  prompt(prompt: NativePrompt): void {
    const { write, configFolder } = this.ports;
    this.promptId = isUuid(prompt.nativeRequest) ? prompt.nativeRequest : randomUUID();
    write(promptFrame(this.promptId, prompt, this.planning ? [planReminder(configFolder)] : []));
  }

  setPlanning(planning: boolean): void {
    if (planning === this.planning) return;
    this.planning = planning;
    this.requests.send(
      { subtype: 'set_permission_mode', mode: planning ? 'plan' : 'default' },
      () => undefined,
    );
  }

  async compact(): Promise<void> {
    this.compacting = new CompactCommand(this.ports.write);
    await this.compacting.done.finally(() => (this.compacting = null));
    this.requests.measure(await this.requests.totals());
  }

  async interrupt(): Promise<void> {
    // The turn may be waiting for nothing but its subagents.
    if (this.sideWork.hasSubagents) this.outcome = 'interrupted';
    const stop = (): Promise<unknown> => this.requests.make({ subtype: 'interrupt', cancel_queued: true });
    await stop();
    // An interrupt spares background commands, and the news of their end could start a turn.
    const { ids } = this.sideWork;
    await Promise.allSettled(ids.map((id) => this.requests.make({ subtype: 'stop_task', task_id: id })));
    if (ids.length > 0) await stop();
    this.sideWork.tellEndings();
  }

  /** No request lists the queue. Once any is answered, every earlier change to the queue has been read. */
  async pendingInput(): Promise<string[]> {
    await this.requests.totals();
    return [...this.queued];
  }

  async receive(received: object): Promise<void> {
    const frame = received as Claude.ClaudeFrame;
    if (frame.type === 'control_request' && frame.request.agent_id !== undefined) {
      this.requests.ask(frame);
      return;
    }
    if (
      (frame.type === 'assistant' || frame.type === 'user') &&
      (frame.agent_id ?? frame.parent_tool_use_id)
    ) {
      this.sideWork.takeMessage(frame);
      return;
    }
    if (this.compacting?.take(frame)) return;
    if (TOOL_FRAMES.has(frame.type)) {
      if (this.deferred) {
        this.deferred.push(frame);
        return;
      }
      await this.endAnswer();
    }
    switch (frame.type) {
      case 'control_response':
        await this.requests.takeReply(frame.response);
        break;
      case 'control_request':
        if (frame.request.subtype === 'hook_callback') answerHook(frame, this.ports);
        else this.requests.ask(frame);
        break;
      case 'control_cancel_request':
        this.requests.withdraw(frame.request_id);
        break;
      case 'command_lifecycle':
        await this.followCommand(frame.command_uuid, frame.state);
        break;
      case 'tool_progress':
        this.sideWork.takeRetry(frame.subagent_retry);
        break;
      case 'stream_event':
        await this.takeEvent(frame.event);
        break;
      case 'assistant':
        await this.takeAssistant(frame);
        break;
      case 'user':
        this.takeUser(frame);
        break;
      case 'system':
        await this.takeSystem(frame);
        break;
      case 'result':
        await this.takeResult(frame);
        break;
    }
  }

  private async followCommand(id: string, state: string): Promise<void> {
    if (state === 'queued') this.queued.add(id);
    else this.queued.delete(id);
    if (id !== this.promptId) return;
    const { turn } = this.ports;
    if (state === 'queued') return;
    this.promptId = state === 'started' ? id : null;
    if (state === 'started') {
      await turn.takenUp(this.outcome ?? 'finished');
      [this.isInTurn, this.outcome] = [true, null];
      turn.acknowledged(id);
      turn.started();
    } else if (turn.isAcknowledged) {
      this.outcome ??= state === 'completed' ? 'finished' : 'interrupted';
    } else {
      turn.refused('Claude Code did not take the prompt. Send it again.');
    }
  }

  private async takeEvent(event: Claude.StreamEvent): Promise<void> {
    if (event.type === 'message_start') {
      await this.endAnswer();
      this.answer = new Answer(this.ports.transcript);
      this.deferred = [];
    } else if (event.type === 'message_stop') {
      await this.endAnswer();
      this.requests.readUsage();
    } else {
      this.answer?.takeEvent(event);
    }
  }

  private async takeAssistant(frame: Claude.AssistantFrame): Promise<void> {
    if (!frame.is_api_error_message) {
      (this.answer ??= new Answer(this.ports.transcript)).takeFrame(frame);
      return;
    }
    await this.endAnswer();
    this.errorShown = true;
    this.ports.transcript.addModelError(contentText(frame.message.content), frame.uuid);
  }

  private async endAnswer(): Promise<void> {
    const deferred = this.deferred ?? [];
    this.answer?.end();
    this.answer = this.deferred = null;
    for (const frame of deferred) await this.receive(frame);
  }

  private takeUser(frame: Claude.UserFrame): void {
    takeToolResults(frame, this.ports);
    if (!this.compactionEntry || !frame.isSynthetic) return;
    this.ports.transcript.addCompaction(contentText(frame.message.content), this.compactionEntry);
    this.compactionEntry = null;
  }

  private async takeSystem(frame: Claude.SystemFrame): Promise<void> {
    if ('task_id' in frame) {
      this.sideWork.takeTask(frame);
    } else if (frame.subtype === 'compact_boundary') {
      this.compactionEntry = frame.uuid;
    } else if (frame.subtype === 'init') {
      // This frame comes with every turn.
      if (!this.compacting?.isStarted) await this.beginAloneUnlessInTurn();
      this.ports.transcript.model ??= frame.model;
      for (const { name, status } of frame.mcp_servers ?? []) {
        if (status === 'connected' || status === 'pending' || this.failedServers.has(name)) continue;
        this.failedServers.add(name);
        this.ports.transcript.addNotice(`The MCP server ${name} is not connected (${status}).`);
      }
    } else if (frame.subtype === 'api_retry') {
      await this.endAnswer();
      const cause = frame.error_status
        ? `${frame.error_status} ${frame.error}`
        : 'The connection to the model failed';
      this.ports.transcript.retry(cause, frame.attempt, frame.max_retries, frame.retry_delay_ms);
    } else if (frame.subtype === 'session_state_changed') {
      // It is idle only once its subagents have ended too, and it has dealt with their reports.
      const wasIdle = this.isIdle;
      this.isIdle = frame.state === 'idle';
      if (!this.isIdle && wasIdle && !this.promptId && !this.compacting) await this.beginAloneUnlessInTurn();
      if (!this.isIdle || (this.promptId && !this.outcome)) return;
      this.sideWork.tellEndings();
      this.ports.turn.settled(this.outcome ?? 'finished');
      [this.isInTurn, this.outcome] = [false, null];
    }
  }

  private async beginAloneUnlessInTurn(): Promise<void> {
    if (this.isInTurn) return;
    this.isInTurn = true;
    await this.ports.turn.beganAlone();
    this.sideWork.tellEndings();
  }

  private async takeResult(frame: Claude.ResultFrame): Promise<void> {
    const { is_error, terminal_reason = '', errors, modelUsage } = frame;
    await this.endAnswer();
    this.requests.measure(modelUsage);
    this.isInTurn = false;
    this.outcome = is_error ? 'model-error' : 'finished';
    if (terminal_reason.startsWith('aborted')) this.outcome = 'interrupted';
    if (this.outcome === 'model-error' && !this.errorShown) {
      this.ports.transcript.addModelError(errors?.join('\n') ?? `The turn failed: ${terminal_reason}`);
    }
    this.errorShown = false;
  }
}
