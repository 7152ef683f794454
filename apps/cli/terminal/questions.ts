import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { DecklogError } from '../../../libs/contracts/errors.js';

/** Asks on stderr. Ctrl-C and Ctrl-D give an empty answer. */
export async function ask(question: string, { hidden = false } = {}): Promise<string> {
  const lines = createInterface({
    input: process.stdin,
    output: hidden ? nowhere() : process.stderr,
    terminal: true,
  });
  if (hidden) process.stderr.write(question);
  const closed = new Promise<undefined>((resolve) => lines.once('close', resolve));
  const answer = await Promise.race([lines.question(question).catch(() => undefined), closed]);
  lines.close();
  if (hidden || answer === undefined) process.stderr.write('\n');
  return answer?.trim() ?? '';
}

export async function confirmed(question: string): Promise<boolean> {
  return /^y(es)?$/i.test(await ask(`${question} [y/N] `));
}

/** Takes unseen lines up to Ctrl-D, so that no line of a paste is left for the shell. Ctrl-C gives nothing. */
export async function askForPaste(question: string): Promise<string> {
  const lines = createInterface({ input: process.stdin, output: nowhere(), terminal: true });
  process.stderr.write(`${question}(end with Ctrl-D on a new line) `);
  let pasted = '';
  lines.on('line', (line) => (pasted += `${line}\n`));
  lines.on('SIGINT', () => {
    pasted = '';
    lines.close();
  });
  await once(lines, 'close');
  process.stderr.write('\n');
  return pasted;
}

function nowhere(): Writable {
  return new Writable({ write: (_chunk, _encoding, done) => done() });
}

/** For what `--yes` does without asking. */
export async function requireConsent(question: string, deed = 'This', done = 'changed'): Promise<void> {
  if (!process.stdin.isTTY)
    throw new DecklogError('invalid_input', `${deed} must be confirmed.`, 'Add --yes.');
  if (!(await confirmed(question))) throw new DecklogError('refused', `Nothing was ${done}.`);
}
