import {
  splitIntoParts,
  textOf,
  withText,
  type MessageRole,
  type ModelProblem,
  type Observation,
  type ObservationOf,
  type ToolOutcome,
  type WholeBlock,
} from '../../contracts/index.js';
import { mintId } from '../ids.js';
import { modelProblemIn, withoutJson } from './model-problems.js';
import { OpenCalls, type NativeCall, type OpenCall } from './open-calls.js';
import type { SecretMask } from './secret-mask.js';

const MAX_PROBLEM_CODE_UNITS = 2000;

/** By Anthropic's `stop_reason`. */
const EARLY_ENDINGS: Partial<Record<string, string>> = {
  refusal: 'The model refused to go on with this answer.',
  max_tokens: "This answer was cut off at the model's limit on output.",
  model_context_window_exceeded: "This answer was cut off because the model's context is full.",
};

export type AssistantBlock =
  { type: 'text' | 'thinking'; text: string } | { type: 'tool-call'; call: NativeCall; input: unknown };

export interface ToolResult {
  text: string;
  isError: boolean;
  outcome: ToolOutcome;
  nativeEntry: string;
}

type TextDelta = ObservationOf<'text-streamed'>;

/** Turns what a harness says into messages: with our ids, masked, and split to fit the contract. */
export class Transcript {
  readonly calls = new OpenCalls();
  /** At first the harness's name for the seat's model, which may be an alias. Then the one that last answered. */
  model: string | undefined;
  /** Why the turn failed, until it is settled. */
  modelProblem: ModelProblem | undefined;
  private assistant: string | null = null;
  /** The end of the latest delta, kept until it is known not to begin a secret. */
  private held: TextDelta | null = null;
  /** Whether nothing of the block being streamed has been sent. */
  private isBlockStart = true;

  constructor(
    private readonly emit: (observation: Observation) => void,
    private readonly mask: SecretMask,
  ) {}

  /** A person's own words are not masked: the server holds them already. */
  addPrompt(text: string, uploads: string[], nativeEntry: string): void {
    const blocks: WholeBlock[] = uploads.map((attachment) => ({ type: 'attachment', attachment }));
    if (text) blocks.unshift({ type: 'text', text });
    this.endMessage(mintId('message'), 'user', nativeEntry, blocks);
  }

  streamText(block: number, kind: 'text' | 'thinking', text: string): void {
    if (text === '') return;
    if (this.held?.block !== block) this.releaseHeld();
    if (!this.assistant) {
      this.assistant = mintId('message');
      this.emit({ type: 'message-started', message: this.assistant, role: 'assistant' });
    }
    const delta = { type: 'text-streamed', message: this.assistant, block, kind } as const;
    const { safe, held } = this.mask.unfinished((this.held?.text ?? '') + text, this.isBlockStart);
    this.held = { ...delta, text: held };
    if (!safe) return;
    this.isBlockStart = false;
    this.emit({ ...delta, text: safe });
  }

  /** An answer that failed or was aborted before it held anything leaves no message. */
  endAssistant(blocks: AssistantBlock[], nativeEntry: string): void {
    this.releaseHeld();
    this.calls.dropUnstarted();
    if (!this.assistant && blocks.length === 0) return;
    const content = blocks.map((block) => this.wholeBlock(block));
    const message = this.assistant ?? mintId('message');
    this.endMessage(message, 'assistant', nativeEntry || mintId('entry'), content);
    this.assistant = null;
  }

  /** It leaves the agent's own answer, which may be streaming, as it is. A call that is open is not made twice. */
  addOfSubagent(parent: string | undefined, blocks: AssistantBlock[], nativeEntry: string): void {
    const isMade = (id: string): boolean => this.calls.named(id).length > 0;
    const fresh = blocks.filter((block) => block.type !== 'tool-call' || !isMade(block.call.id));
    const content = fresh.map((block) => this.wholeBlock(block, parent));
    if (content.length > 0) this.endMessage(messageId(parent), 'assistant', nativeEntry, content);
  }

  /** Says what the text of an answer does not: that it came from another model, or is incomplete. */
  noteAnswer(model: string | undefined, stopReason: string | null): void {
    const [before, early] = [this.model, EARLY_ENDINGS[stopReason ?? '']];
    this.model = model ?? before;
    if (before && model && !isSameModel(before, model))
      this.addNotice(`The model ${model} answers in place of ${before}.`);
    if (early) this.addNotice(early);
  }

  /** Returns the call's `tool` message, which is opened the first time. */
  startTool(call: OpenCall): string {
    if (call.message === null) {
      call.message = messageId(call.parent);
      this.emit({ type: 'tool-started', message: call.message, call: call.id, name: call.name });
    }
    return call.message;
  }

  /** Takes all the output so far, or as much of its end as the harness keeps. */
  streamToolOutput(call: OpenCall, output: string): void {
    const message = this.startTool(call);
    const update = call.output.advance(this.mask.unfinished(output, true).safe);
    if (update) this.emit({ type: 'tool-output-streamed', message, ...update });
  }

  endTool(call: OpenCall, { text, isError, outcome, nativeEntry }: ToolResult): void {
    const message = this.startTool(call);
    this.calls.remove(call);
    this.emit({
      type: 'tool-ended',
      message,
      outcome,
      isError,
      ...(isError && call.metSandbox && { blocked: true }),
    });
    const result = this.masked({ type: 'tool-result', call: call.id, text, isError });
    this.endMessage(message, 'tool', nativeEntry, [result]);
  }

  addCompaction(summary: string, nativeEntry: string): void {
    const block = this.masked({ type: 'compaction', summary, nativeEntry });
    this.endMessage(mintId('message'), 'compaction', nativeEntry, [block]);
  }

  addNotice(text: string, nativeEntry = mintId('entry'), parent?: string): void {
    this.endMessage(messageId(parent), 'notice', nativeEntry, [this.masked({ type: 'text', text })]);
  }

  /** Should the call then fail, it counts as blocked. */
  addSandboxNotice(nativeCall: string, reasons: string): void {
    const call = this.calls.named(nativeCall)[0];
    if (call) call.metSandbox = true;
    this.addNotice(reasons, undefined, call?.parent);
  }

  /** The turn's `model-error` then has its code. */
  addModelError(error: string, nativeEntry?: string): void {
    this.modelProblem = modelProblemIn(error);
    this.addNotice(withoutJson(error), nativeEntry);
  }

  retry(error: string, attempt: number, maxAttempts: number, delayMs: number): void {
    this.abandonOpenMessages();
    const shown = this.mask.text(withoutJson(error)).slice(0, MAX_PROBLEM_CODE_UNITS).toWellFormed();
    const problem = `${shown} (retry ${attempt} of ${maxAttempts})`;
    const next = { attempt, maxAttempts, delayMs: Math.round(delayMs) };
    this.emit({ type: 'model-retrying', problem, code: modelProblemIn(error), ...next });
  }

  /** Comes just before each observation on which the server closes the open messages. */
  abandonOpenMessages(): void {
    this.releaseHeld();
    this.assistant = null;
    this.calls.forgetMessages();
  }

  private releaseHeld(): void {
    if (this.held?.text)
      this.emit({ ...this.held, text: this.mask.passage(this.held.text, this.isBlockStart) });
    this.held = null;
    this.isBlockStart = true;
  }

  private wholeBlock(block: AssistantBlock, parent?: string): WholeBlock {
    if (block.type === 'tool-call') {
      const { id, name } = this.calls.add(
        { ...block.call, name: this.mask.text(block.call.name ?? '') },
        parent,
      );
      const argumentsText = JSON.stringify(this.mask.json(block.input ?? {}));
      return { type: 'tool-call', call: id, name, argumentsText };
    }
    const text = this.mask.passage(block.text);
    if (block.type === 'text') return { type: 'text', text };
    return { type: 'thinking', text, visibility: text ? 'permitted-visible' : 'unavailable' };
  }

  private masked(block: WholeBlock): WholeBlock {
    return withText(block, this.mask.passage(textOf(block)));
  }

  private endMessage(message: string, role: MessageRole, nativeEntry: string, blocks: WholeBlock[]): void {
    splitIntoParts(blocks).forEach((content, part, parts) => {
      const lastPart = part === parts.length - 1;
      this.emit({ type: 'message-ended', message, role, nativeEntry, content, lastPart });
    });
  }
}

/** `parentCallOf` reads it. */
function messageId(parent: string | undefined): string {
  return parent === undefined ? mintId('message') : `${parent}:${mintId('message')}`;
}

/** Providers add a date to a name, and clouds a prefix and a version. A harness may add the size of the context. */
export function isSameModel(one: string, other: string): boolean {
  const bare = (name: string): string =>
    name
      .replace(/^.*(\/|anthropic\.)/, '')
      .replace(/([-@](\d{4}-?\d\d-?\d\d|latest))?(-v\d+(:\d+)?)?(\[.*])?$/, '');
  return bare(one) === bare(other);
}
