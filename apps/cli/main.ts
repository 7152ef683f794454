#!/usr/bin/env node
import { DecklogError } from '../../libs/contracts/errors.js';
import { exitCodeOf, exitOnMisuse } from './exit-codes.js';
import { neutralise } from './output.js';
import { decklogProgram } from './program.js';

const program = decklogProgram();
exitOnMisuse(program);
// A reader that has had enough, such as `head`, is no failure.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof DecklogError)) throw error;
  console.error(neutralise([`decklog: ${error.message}`, error.suggestion].filter(Boolean).join('\n')));
  process.exit(exitCodeOf(error.code));
}
