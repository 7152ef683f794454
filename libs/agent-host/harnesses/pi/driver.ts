import { mintId } from '../../ids.js';
import type { OpenCall } from '../../observations/open-calls.js';
import { isSameModel } from '../../observations/transcript.js';
import {
  contentText,
  MAX_NATIVE_PENDING,
  PendingReplies,
  type Driver,
  type DriverPorts,
  type NativePrompt,
} from '../driver.js';
import { PiControls } from './controls.js';
import { answerDialog } from './dialogs.js';
import { ENTRIES_STATUS } from './extension.js';
import { MintedEntries } from './minted-entries.js';
import { partsOf } from './providers.js';
import * as Pi from './frames.js';

/** Speaks pi's RPC mode. */
export class PiDriver implements Driver {
  readonly controls: PiControls;
  private readonly replies = new PendingReplies<Pi.Response>();
  private readonly entries = new MintedEntries();
  private promptEntry: string | null = null;
  /** Why the latest model call failed. It ends the turn unless pi retries or compacts. */
  private modelError: string | null = null;
  private isCutOff = false;
  private aborting = false;
  /** pi answers a command of an extension only once that has run. */
  private isInCommand = false;
  private planning = false;

  constructor(private readonly ports: DriverPorts) {
    this.controls = new PiControls((type, fields) => this.request(type, fields), ports.model);
  }

  /** pi before 1.0 knows no `clear_queue`, so it fails here and not in the middle of a stop. */
  async greet(): Promise<void> {
    await this.request('clear_queue');
  }

  prompt({ text, images, asCommand }: NativePrompt): void {
    const { write, turn } = this.ports;
    this.isInCommand = asCommand === true && text.startsWith('/');
    const id = this.replies.expect(({ success, error = 'no reason given', data }) => {
      this.isInCommand = false;
      if (!success) turn.refused(`pi refused the prompt: ${error}`);
      else if (data?.disposition === 'handled' && asCommand) this.endCommand();
      else if (data?.disposition === 'handled')
        turn.refused('An extension of the workspace took the prompt.');
      else turn.acknowledged((this.promptEntry = mintId('entry')));
    });
    write({
      id,
      type: 'prompt',
      // pi runs a command or expands a skill only if the slash comes first.
      message: text.startsWith('/') && !asCommand ? ` ${text}` : text,
      images: images.map(({ mimeType, base64 }) => ({ type: 'image', mimeType, data: base64 })),
    });
  }

  setPlanning(planning: boolean): void {
    this.planning = planning;
  }

  async compact(): Promise<void> {
    await this.request('compact');
  }

  async interrupt(): Promise<void> {
    this.aborting = true;
    // An abort waits for any dialog that its extension did not tie to the turn.
    this.ports.gate.dismissDialogs();
    await this.request('clear_queue');
    await this.request('abort');
    this.aborting = false;
  }

  async pendingInput(): Promise<string[]> {
    const state = await this.request('get_state');
    const length = Math.min(state?.pendingMessageCount ?? 0, MAX_NATIVE_PENDING);
    return Array.from({ length }, (_, index) => `queued-${index + 1}`);
  }

  async receive(received: object): Promise<void> {
    const frame = received as Pi.Frame;
    const { transcript, turn } = this.ports;
    switch (frame.type) {
      case 'response':
        if (frame.id === undefined) throw new Error(`Decklog needs pi 1.0 or later (${frame.error ?? ''})`);
        this.replies.deliver(frame.id, frame);
        break;
      case 'extension_ui_request':
        await this.takeDialog(frame);
        break;
      case 'agent_start':
        // An extension can start a turn.
        if (turn.isAcknowledged) turn.started();
        else await turn.beganAlone();
        break;
      case 'message_update': {
        const { type, contentIndex, delta } = frame.assistantMessageEvent;
        if (type === 'text_delta') transcript.streamText(contentIndex, 'text', delta);
        if (type === 'thinking_delta') transcript.streamText(contentIndex, 'thinking', delta);
        break;
      }
      case 'message_end':
        if (frame.message.role === 'assistant') this.endAssistant(frame.message);
        if (frame.message.role === 'user' && this.promptEntry) {
          this.entries.mint(frame.message, this.promptEntry);
          this.promptEntry = null;
        } else if (frame.message.role === 'user')
          transcript.addNotice(`An extension tells the agent: ${contentText(frame.message.content)}`);
        break;
      case 'tool_execution_start':
        transcript.startTool(this.callOf(frame, ({ message }) => message === null));
        break;
      case 'tool_execution_update': {
        const call = this.callOf(frame, ({ allowed }) => allowed);
        transcript.streamToolOutput(call, contentText(frame.partialResult.content));
        break;
      }
      case 'tool_execution_end':
        this.endTool(frame);
        break;
      case 'auto_retry_start':
        this.modelError = null;
        transcript.retry(frame.errorMessage, frame.attempt, frame.maxAttempts, frame.delayMs);
        break;
      case 'compaction_end':
        this.endCompaction(frame);
        break;
      case 'extension_error':
        transcript.addNotice(`An extension failed on ${frame.event}: ${frame.error}`);
        break;
      case 'agent_settled':
        this.settle(frame.aborted);
        break;
    }
  }

  private beginCommand(): void {
    this.ports.turn.acknowledged(mintId('entry'));
    this.ports.turn.started();
  }

  /** An extension's command is the whole turn, unless it has set the model to work. */
  private endCommand(): void {
    this.beginCommand();
    this.ports.write({
      id: this.replies.expect(({ data }) => {
        if (!data?.isStreaming) this.settle(false);
      }),
      type: 'get_state',
    });
  }

  private request(type: string, fields?: object): Promise<Pi.Response['data']> {
    return new Promise((resolve, reject) => {
      const id = this.replies.expect(({ success, data, error = 'no reason given' }) => {
        if (success) resolve(data);
        else reject(new Error(`pi refused ${type}: ${error}`));
      });
      this.ports.write({ id, type, ...fields });
    });
  }

  private async takeDialog(dialog: Pi.Dialog): Promise<void> {
    const { isInCommand, planning, aborting } = this;
    // Its question must be open to an interrupt, as a turn's is.
    if (isInCommand && !dialog.statusKey) this.beginCommand();
    if (dialog.statusKey !== ENTRIES_STATUS)
      return answerDialog(dialog, this.ports, { isInCommand, planning, aborting });
    const entries = this.entries.match(JSON.parse(dialog.statusText ?? '[]') as Pi.Entry[]);
    if (entries.length > 0) this.ports.emit({ type: 'native-entries-found', entries });
  }

  private callOf(
    frame: { toolCallId: string; toolName: string },
    preferred: (call: OpenCall) => boolean,
  ): OpenCall {
    return this.ports.transcript.calls.find({ id: frame.toolCallId, name: frame.toolName }, preferred);
  }

  private endAssistant(message: Pi.AssistantMessage): void {
    const { content, stopReason, model, responseModel = model, errorMessage = 'The model failed.' } = message;
    this.modelError = stopReason === 'error' ? errorMessage : null;
    this.isCutOff = stopReason === 'length';
    const { transcript } = this.ports;
    const isEmpty = content.length === 0;
    transcript.endAssistant(content.map(Pi.blockOf), isEmpty ? '' : this.entries.mint(message));
    transcript.model ??= model;
    transcript.noteAnswer(isEmpty ? undefined : responseModel, this.isCutOff ? 'max_tokens' : null);
    this.measure(isSameModel(model, responseModel) ? model : responseModel, message.usage);
  }

  private endTool(frame: Pi.ToolEnd): void {
    const { toolCallId, result, isError, durationMs } = frame;
    const ran = durationMs !== undefined;
    const { transcript, gate } = this.ports;
    // Of calls that share an id, a denied one ends before an allowed one that was made earlier.
    const call = this.callOf(frame, ({ allowed }) => allowed === ran);
    gate.withdraw((question) => question.call === call);
    transcript.endTool(call, {
      text: contentText(result.content),
      isError,
      outcome: !ran ? 'not-started' : isError && this.aborting ? 'uncertain' : 'completed',
      nativeEntry: this.entries.mint({ role: 'toolResult', toolCallId }),
    });
  }

  private endCompaction({ reason, result, errorMessage }: Pi.CompactionEnd): void {
    const { transcript } = this.ports;
    // The failure of one that was asked for comes in the reply too.
    if (errorMessage && reason !== 'manual') transcript.addNotice(errorMessage);
    if (!result) return;
    transcript.addCompaction(result.summary, this.entries.mint({ role: 'compaction' }));
    this.controls.tokensAfterCompaction = result.estimatedTokensAfter;
    if (result.usage) this.measure(partsOf(this.controls.model).id, result.usage);
  }

  private settle(aborted: boolean): void {
    const { transcript, turn } = this.ports;
    if (this.modelError && !aborted) transcript.addModelError(this.modelError);
    if (this.isCutOff) transcript.modelProblem = 'output-limit';
    turn.settled(aborted ? 'interrupted' : this.modelError || this.isCutOff ? 'model-error' : 'finished');
    this.modelError = null;
    this.isCutOff = false;
    this.entries.clear();
  }

  private measure(model: string, { input, output, cacheRead, cacheWrite, cost }: Pi.Usage): void {
    if (input + output + cacheRead + cacheWrite === 0) return;
    const tokens = {
      inputTokens: input,
      outputTokens: output,
      cacheReadTokens: cacheRead,
      cacheWriteTokens: cacheWrite,
    };
    this.ports.emit({ type: 'usage-measured', model, usage: { ...tokens, costUsd: cost.total } });
  }
}
