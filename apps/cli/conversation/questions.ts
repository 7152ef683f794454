import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';

/** Asks on stderr. Ctrl-C and Ctrl-D give an empty answer. */
export async function ask(question: string, { hidden = false } = {}): Promise<string> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({
    input: process.stdin,
    output: hidden ? nowhere : process.stderr,
    terminal: true,
  });
  if (hidden) process.stderr.write(question);
  const closed = new Promise<undefined>((resolve) => lines.once('close', resolve));
  const answer = await Promise.race([lines.question(question).catch(() => undefined), closed]);
  lines.close();
  if (hidden || answer === undefined) process.stderr.write('\n');
  return answer?.trim() ?? '';
}
