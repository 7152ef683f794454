import type { Readable, Writable } from 'node:stream';
import type { CohortEvidence, Seat } from '../../contracts/index.js';
import type { Sandbox, SandboxSpec } from '../sandbox/sandbox.js';
import type { Account } from './own-folders.js';

export interface LaunchSpec {
  cohortRef: string;
  /** An absolute path. */
  command: string;
  args: string[];
  cwd: string;
  /** The whole environment: nothing is inherited. A `HOME` or `TMPDIR` among `ownFolders` gets a shorter path. */
  env: Record<string, string>;
  /** Folders that the process must be able to read and write, even if they lie inside a hidden one. */
  ownFolders: string[];
  /** What else it can reach, on a host that has the sandbox. */
  sandbox?: SandboxSpec;
}

export interface Launched {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves when the launched program itself ends, whatever its descendants do, to words such as "exit code 1". */
  exited: Promise<string>;
  /** The same end as a shell's status, or null if the program was killed with its process tree. */
  exitCode: Promise<number | null>;
  sandbox: Sandbox | undefined;
}

/** Starts programs so that all their descendants can later be found, ended, and shown to be gone. */
export interface Supervisor {
  readonly containment: Seat['containment'];
  readonly isolation: Seat['isolation'];
  /** Set when programs run under another account than the host's. */
  readonly account: Account | null;
  /** Throws, with the remedy, if an agent could read Decklog's data here and the operator has not accepted that. */
  requireIsolation(): void;
  /** The process tree is noted on disk before anything runs, so that a later supervisor can end it. */
  launch(spec: LaunchSpec): Promise<Launched>;
  /** Ends a process tree of this or an earlier supervisor. Safe to repeat: it reports what is known by then. */
  end(cohortRef: string): Promise<CohortEvidence>;
  /** Drops the evidence of an ended process tree that nobody will ask about. */
  forget(cohortRef: string): Promise<void>;
}
