import { randomUUID } from 'node:crypto';
import { isUuid } from '../../ids.js';
import {
  contentText,
  PendingReplies,
  type Driver,
  type DriverPorts,
  type NativePrompt,
  type TurnOutcome,
} from '../driver.js';
import { Answer, CompactCommand, UsageMeter } from './answer.js';
import { answerHook, HOOKS, questionOf, takeToolResults } from './tools.js';
import type * as Claude from './frames.js';

const TOOL_FRAMES = new Set(['control_request', 'control_cancel_request', 'user']);
const GET_USAGE = { subtype: 'get_usage', skip_behaviors: true };

/** Speaks Claude Code's stream-json mode. */
export class ClaudeDriver implements Driver {
  private readonly replies = new PendingReplies<Claude.ControlReply>();
  private readonly meter = new UsageMeter();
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

  constructor(private readonly ports: DriverPorts) {}

  async greet(): Promise<void> {
    await this.request({ subtype: 'initialize', hooks: HOOKS });
    this.meter.advance((await this.request(GET_USAGE))?.session?.model_usage);
  }

  prompt({ nativeRequest, text, images }: NativePrompt): void {
    this.promptId = isUuid(nativeRequest) ? nativeRequest : randomUUID();
    const content = [
      ...images.map(({ mimeType, base64 }) => ({
        type: 'image',
        source: { type: 'base64', media_type: mimeType, data: base64 },
      })),
      { type: 'text', text },
    ];
    this.ports.write({
      type: 'user',
      uuid: this.promptId,
      // Without this, `/clear` is run, and `@/a/path` sends that file to the model with no approval.
      client_composed: true,
      parent_tool_use_id: null,
      message: { role: 'user', content },
    });
  }

  async compact(): Promise<void> {
    this.compacting = new CompactCommand(this.ports.write);
    await this.compacting.done.finally(() => (this.compacting = null));
    this.measure((await this.request(GET_USAGE))?.session?.model_usage);
  }

  async interrupt(): Promise<void> {
    await this.request({ subtype: 'interrupt', cancel_queued: true });
  }

  /** No request lists the queue. Once any is answered, every earlier change to the queue has been read. */
  async pendingInput(): Promise<string[]> {
    await this.request(GET_USAGE);
    return [...this.queued];
  }

  async receive(received: object): Promise<void> {
    const frame = received as Claude.ClaudeFrame;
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
        this.replies.deliver(frame.response.request_id, frame.response);
        if (!this.answer) await this.endAnswer();
        break;
      case 'control_request':
        if (frame.request.subtype === 'hook_callback') answerHook(frame, this.ports);
        else await this.ports.gate.ask(questionOf(frame, this.ports.write));
        break;
      case 'control_cancel_request':
        this.ports.gate.withdraw(({ id }) => id === frame.request_id);
        break;
      case 'command_lifecycle':
        this.followCommand(frame.command_uuid, frame.state);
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

  private request(request: {
    subtype: string;
    cancel_queued?: true;
    hooks?: object;
  }): Promise<Claude.ControlReply['response']> {
    return new Promise((resolve, reject) => {
      this.send(request, ({ subtype, response, error = 'no reason given' }) => {
        if (subtype === 'success') resolve(response);
        else reject(new Error(`Claude Code refused ${request.subtype}: ${error}`));
      });
    });
  }

  private send(request: object, onReply: (reply: Claude.ControlReply) => void): void {
    this.ports.write({ type: 'control_request', request_id: this.replies.expect(onReply), request });
  }

  private followCommand(id: string, state: string): void {
    if (state === 'queued') this.queued.add(id);
    else this.queued.delete(id);
    if (id !== this.promptId) return;
    const { turn } = this.ports;
    if (state === 'queued' || state === 'started') {
      turn.acknowledged(id);
      if (state === 'started') turn.started();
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
      this.answer?.end();
      this.answer = null;
      // Totals come unasked only when a turn ends. Its calls wait for the reply, so that a budget can stop them.
      this.send(GET_USAGE, ({ response }) => this.measure(response?.session?.model_usage));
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
    if (frame.subtype === 'compact_boundary') {
      this.compactionEntry = frame.uuid;
    } else if (frame.subtype === 'init') {
      // This frame comes with every turn.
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
    } else if (frame.subtype === 'session_state_changed' && frame.state === 'idle' && this.outcome) {
      this.ports.turn.settled(this.outcome);
      this.outcome = null;
    }
  }

  private async takeResult(frame: Claude.ResultFrame): Promise<void> {
    const { is_error, terminal_reason = '', errors, modelUsage } = frame;
    await this.endAnswer();
    this.measure(modelUsage);
    this.outcome = is_error ? 'model-error' : 'finished';
    if (terminal_reason.startsWith('aborted')) this.outcome = 'interrupted';
    if (this.outcome === 'model-error' && !this.errorShown) {
      this.ports.transcript.addModelError(errors?.join('\n') ?? `The turn failed: ${terminal_reason}`);
    }
    this.errorShown = false;
  }

  private measure(totals?: Claude.ModelTotals): void {
    for (const observation of this.meter.advance(totals)) this.ports.emit(observation);
  }
}
