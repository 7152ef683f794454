#!/usr/bin/env node
import { Command } from 'commander';
import { DecklogError } from '../../libs/contracts/errors.js';
import { doctorCommand } from './commands/doctor.js';
import { rebuildCommand } from './commands/rebuild.js';
import { serveCommand } from './commands/serve.js';
import { exitCodeOf } from './exit-codes.js';

const program = new Command('decklog')
  .description('Run coding agents as a team, on a durable log.')
  .addCommand(serveCommand())
  .addCommand(doctorCommand())
  .addCommand(rebuildCommand());

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof DecklogError)) throw error;
  console.error([`decklog: ${error.message}`, error.suggestion].filter(Boolean).join('\n'));
  process.exit(exitCodeOf(error.code));
}
