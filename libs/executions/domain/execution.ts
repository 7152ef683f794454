import { DecklogError, type ExecutionRepository, type ExecutionState } from '../../contracts/index.js';

/** Who does the work, and so who alone may say how it goes. */
export type Runner =
  | { kind: 'reporter'; actor: string; pid: number }
  /** One of Decklog's own jobs, started by this actor on this server. */
  | { kind: 'server'; actor: string; server: string }
  | { kind: 'conversation'; conversation: string };

/** What is fixed when an execution begins. */
export interface ExecutionSpec {
  capability: string;
  title: string;
  cancellable: boolean;
  repository: ExecutionRepository;
  runner: Runner;
  silenceSeconds: number;
}

/** What the rules need. Input, output, steps and lines are in the log and the read model, never here. */
export interface Execution extends ExecutionSpec {
  state: ExecutionState;
  createdAt: string;
  startedAt?: string;
  finishedAt?: string;
  /** In the server's numbering, which also counts its own events. */
  lastSequence: number;
  /** In the reporter's numbering, which also counts what was set aside. */
  through: number;
  cancelRequested: boolean;
  /** When the last event from its runner was stored. */
  heardAt: string;
}

export function noSuchExecution(): DecklogError {
  return new DecklogError('not_found', 'There is no such execution, or you may not see it.');
}
