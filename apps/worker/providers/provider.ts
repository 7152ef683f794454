import type { ResultUsage } from '../../../libs/contracts/tasks/index.js';

export interface Question {
  model: string;
  system: string;
  messages: { role: 'user' | 'assistant'; content: string }[];
  schema: Record<string, unknown>;
  maxTokens: number;
  timeoutMs: number;
  signal: AbortSignal;
}

export interface Answer {
  /** `unfit`: it stopped for a reason after which the text need not match the schema. */
  ending: 'whole' | 'refused' | 'cut-off' | 'unfit';
  /** For a refusal, the provider's explanation. */
  text: string;
  /** The provider's own word for the ending. */
  finish: string;
  /** A compatible server may leave these out. */
  model: string | undefined;
  usage: ResultUsage | undefined;
}

export interface Provider {
  /** For a provider whose constrained output may change the capitals of an enum value. */
  statusInAnyCase: boolean;
  /** Sends one request, and never repeats it. It streams, so a long answer is not silence. */
  ask(question: Question): Promise<Answer>;
}

export interface Endpoint {
  apiKey: string;
  baseURL: string | undefined;
}
