import { Command } from 'commander';
import { EXIT } from './terminal/exit-codes.js';
import manifest from '../../package.json' with { type: 'json' };

/** With no commands yet. */
export function bareProgram(): Command {
  return (
    new Command('decklog')
      .description('Run coding agents as a team, on a durable log.')
      .version(manifest.version)
      // So that `--version` after a command's name is that command's to take or refuse.
      .enablePositionalOptions()
      .configureOutput({ outputError: (error, write) => write(error + adviceOn(error)) })
      // Commander's own code for a usage error is 1.
      .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage))
  );
}

/** A text such as "- item" is taken for an option, though no option could be spelt so. */
function adviceOn(error: string): string {
  const isText = /^error: unknown option '(?!--?[a-z][\w-]*['=])/i.test(error);
  return isText ? 'To give a text that starts with "-", put "--" before it, after any options.\n' : '';
}
