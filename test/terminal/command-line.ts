import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import type { Person, Stage } from '../support/stage.js';

export const MAIN = resolve('dist/apps/cli/main.js');

export type Environment = Record<string, string | undefined>;

export function environmentOf(stage: Stage, person: Person): Environment {
  const { home, url } = stage.server;
  return { PATH: process.env.PATH, HOME: home, DECKLOG_URL: url, DECKLOG_TOKEN: person.token };
}

/** A run of the built command, whose output can be read before it ends. */
export class CommandRun {
  stdout = '';
  stderr = '';
  readonly child: ChildProcessWithoutNullStreams;
  readonly ended: Promise<{ code: number | null; stdout: string; stderr: string }>;

  constructor(env: Environment, args: string[], stdin = '') {
    this.child = spawn(process.execPath, [MAIN, ...args], { env });
    this.child.stdout.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.child.stdin.end(stdin);
    this.ended = once(this.child, 'close').then(([code]) => ({
      code,
      stdout: this.stdout,
      stderr: this.stderr,
    }));
  }
}

export function decklog(env: Environment, args: string[], stdin?: string): CommandRun['ended'] {
  return new CommandRun(env, args, stdin).ended;
}
