import type { Observation, ThinkingLevel } from '../../contracts/index.js';
import type { Gate } from '../observations/gate.js';
import type { Transcript } from '../observations/transcript.js';

/** How much of a harness's waiting input a stop lists. */
export const MAX_NATIVE_PENDING = 100;

/** All that the host knows of one kind of harness. */
export interface Adapter {
  /** The name that people know it by. */
  title: string;
  /** Those that a seat may name. Each call of one passes the gate, and none outlives its turn. */
  builtInTools: string[];
  /** Those of a seat that names none. */
  defaultTools: string[];
  /** Throws a DecklogError, with no path in it, if the harness cannot run here. */
  findEngine(seat: { executable?: string }, hostEnv: NodeJS.ProcessEnv): Promise<Engine>;
  /** Whether the model is reached with `ANTHROPIC_API_KEY` or one of `logins`, and not with another provider's key. */
  speaksToAnthropic: (model: string) => boolean;
  /** The variables that each stand in for `ANTHROPIC_API_KEY`. */
  logins: string[];
  /** Where the harness keeps a session, below the history folder. */
  historyFile(nativeSession: string): string;
  /**
   * Whether a line is the start of a conversation. A file can lack one: the harness was stopped before it saved
   * its first prompt, or went on writing after the file was deleted.
   */
  beginsHistory(line: object): boolean;
  /** Fills the run's fresh config folder, and says how to start the harness. */
  prepare(setup: RunSetup): Promise<{ args: string[]; env: Record<string, string> }>;
  drive(ports: DriverPorts): Driver;
}

export interface Engine {
  command: string;
  args: string[];
  /** A file whose content differs from one build of the harness to the next. */
  buildFile: string;
}

export interface RunSetup {
  model: string;
  equipment: Equipment;
  workspace: string;
  trustWorkspace: boolean;
  nativeSession: string;
  resume: boolean;
  folders: RunFolders;
  env: Record<string, string>;
}

export interface NativePrompt {
  nativeRequest: string;
  text: string;
  images: { mimeType: string; base64: string }[];
}

export type TurnOutcome = Extract<Observation, { type: 'turn-settled' }>['outcome'];

/** The harness's word on the one prompt that it has been given. */
export interface TurnReports {
  readonly isAcknowledged: boolean;
  refused(problem: string): void;
  acknowledged(nativeEntry: string): void;
  started(): void;
  settled(outcome: TurnOutcome): void;
}

export interface DriverPorts {
  model: string;
  write: (frame: object) => void;
  emit: (observation: Observation) => void;
  transcript: Transcript;
  gate: Gate;
  turn: TurnReports;
}

/** Speaks to one running harness. A question that the harness does not live to answer never settles. */
export interface Driver {
  /** Resolves once the harness takes prompts. */
  greet(): Promise<void>;
  /** The next frame waits for this one, which keeps observations in the harness's order. */
  receive(frame: object): Promise<void>;
  prompt(prompt: NativePrompt): void;
  /** Between turns only. Resolves once the summary is in the transcript, and rejects with the harness's reason. */
  compact(): Promise<void>;
  /** Aborts the turn or the compaction, if there is one, and drops any input that waits behind it. */
  interrupt(): Promise<void>;
  /** Ids for the input that the harness holds and has not begun. */
  pendingInput(): Promise<string[]>;
}

/**
 * The agent can write inside each of these, but not in the folder that holds them, so it cannot swap one for a
 * link. Those from which a harness takes settings or code are new for each run.
 */
export interface RunFolders {
  /** Kept from run to run. */
  history: string;
  /** Kept from run to run. */
  attachments: string;
  config: string;
  home: string;
  temporary: string;
}

/** In the shape that both harnesses read. They expand `${NAME}` in `env` and `headers` themselves. */
export type McpServerConfig =
  | { type: 'stdio'; command: string; args: string[]; env: Record<string, string> }
  | { type: 'http'; url: string; headers: Record<string, string> };

/** What the agent works with. Where a setting is left out, the adapter has a default. */
export interface Equipment {
  thinking?: ThinkingLevel;
  /** Built-in tools, by the harness's own names. */
  tools?: string[];
  mcpServers: Record<string, McpServerConfig>;
  /** Absolute paths of folders that each hold a SKILL.md. */
  skills: string[];
}
