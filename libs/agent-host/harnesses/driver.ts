import { randomUUID } from 'node:crypto';
import {
  ContextUse,
  type Observation,
  type ObservationOf,
  type SlashCommand,
  type ThinkingLevel,
} from '../../contracts/index.js';
import type { Gate } from '../observations/gate.js';
import type { Transcript } from '../observations/transcript.js';

/** How much of a harness's waiting input a stop lists. */
export const MAX_NATIVE_PENDING = 100;

export interface NativePrompt {
  nativeRequest: string;
  text: string;
  /** The harness is to act on its `/command` and `@paths`. */
  asCommand?: boolean;
  images: { mimeType: string; base64: string }[];
}

export type TurnOutcome = ObservationOf<'turn-settled'>['outcome'];

/** The harness's word on the one prompt that it has been given, and on the turns that it begins by itself. */
export interface TurnReports {
  readonly isAcknowledged: boolean;
  refused(problem: string): void;
  acknowledged(nativeEntry: string): void;
  started(): void;
  settled(outcome: TurnOutcome): void;
  /** The harness has begun a turn that nobody prompted. Its frames wait for this, and so its calls for a snapshot. */
  beganAlone(): Promise<void>;
  /** The harness takes up the prompt. A turn of its own that came in between is over, with this outcome. */
  takenUp(outcome: TurnOutcome): Promise<void>;
}

export interface DriverPorts {
  configFolder: string;
  model: string;
  write: (frame: object) => void;
  emit: (observation: Observation) => void;
  transcript: Transcript;
  gate: Gate;
  turn: TurnReports;
  /** What the model should be told of the sandbox after the call with this native id has printed this, if anything. */
  explain: (call: string, output: string) => string;
}

/** Speaks to one running harness. A question that the harness does not live to answer never settles. */
export interface Driver {
  readonly controls: Controls;
  /** Resolves once the harness takes prompts. */
  greet(): Promise<void>;
  /** The next frame waits for this one, which keeps observations in the harness's order. */
  receive(frame: object): Promise<void>;
  prompt(prompt: NativePrompt): void;
  /** Lets the model know whether it is in plan mode. It may be told the same many times. */
  setPlanning(planning: boolean): void;
  /** Between turns only. Resolves once the summary is in the transcript, and rejects with the harness's reason. */
  compact(): Promise<void>;
  /** Aborts the turn or the compaction, ends the harness's background work, and drops any input that waits. */
  interrupt(): Promise<void>;
  /** Ids for the input that the harness holds and has not begun. */
  pendingInput(): Promise<string[]>;
}

/** What a person can ask of a harness besides a turn. */
export interface Controls {
  /** Only those that give the model a prompt, or that the workspace has brought. */
  loadCommands(isTrusted: boolean): Promise<SlashCommand[]>;
  switchModel(model: string, permitted: string[]): Promise<void>;
  switchThinking(level: ThinkingLevel): Promise<void>;
  measureContext(): Promise<Partial<ContextUse>>;
}

export type NativeContent = string | { type: string; text?: string }[];

/** The contract's tool results are text, so a block of another kind, such as an image, is only named. */
export function contentText(content: NativeContent = ''): string {
  return typeof content === 'string'
    ? content
    : content.map(({ type, text }) => text ?? `[${type}]`).join('\n');
}

/** Matches a harness's replies, which can come in any order, to the requests that were written to it. */
export class PendingReplies<Reply> {
  private readonly waiting = new Map<string, (reply: Reply) => void>();

  /** Returns the id for the request. `onReply` runs before the next frame is read, as a promise would not. */
  expect(onReply: (reply: Reply) => void): string {
    const id = randomUUID();
    this.waiting.set(id, onReply);
    return id;
  }

  deliver(id: string, reply: Reply): void {
    const onReply = this.waiting.get(id);
    this.waiting.delete(id);
    onReply?.(reply);
  }
}
