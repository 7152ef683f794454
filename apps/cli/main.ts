#!/usr/bin/env node
import { DecklogError } from '../../libs/contracts/errors.js';
import { decklogProgram } from './program.js';
import { EXIT, EXIT_BY_ERROR } from './terminal/exit-codes.js';
import { remark } from './terminal/output.js';

// A reader that has had enough, such as `head`, is no failure.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await decklogProgram().parseAsync();
} catch (error) {
  if (!(error instanceof DecklogError)) throw error;
  remark([`decklog: ${error.message}`, error.suggestion].filter(Boolean).join('\n'));
  process.exit(EXIT_BY_ERROR[error.code] ?? EXIT.failed);
}
