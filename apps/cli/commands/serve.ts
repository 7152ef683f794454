import { Command, Option } from 'commander';
import type { SettingFlags } from '../../server/startup/settings.js';
import { paceHeapGrowth } from '../heap-growth.js';
import { settingsFrom, withHostFlags } from '../server-flags.js';

export function serveCommand(): Command {
  const command = new Command('serve')
    .description('run the server, with its built-in host')
    .option('--port <number>', 'the port to listen on; 0 picks a free one (default: 4770)')
    .option('--open-loopback-executions', 'let programs on this machine report executions without a token')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    // Commander would otherwise take it for the opposite of --host, and the two go together.
    .addOption(
      Object.assign(new Option('--no-host', 'leave agents to hosts that you start'), { negate: false }),
    )
    .option('--no-worker', 'leave cli tasks to workers that you start');
  return withHostFlags(command).action(serve);
}

async function serve({
  worker,
  noHost,
  ...flags
}: Omit<SettingFlags, 'worker'> & { worker: boolean; noHost?: boolean }): Promise<void> {
  const settings = await settingsFrom({
    ...flags,
    ...(!worker && { worker: 'off' }),
    ...(noHost && { builtInHost: 'off' }),
  });
  paceHeapGrowth();
  const { startServer } = await import('../../server/start-server.js');
  const server = await startServer(settings);
  // A terminal's Ctrl-C arrives twice under npm, and the second must not cut the stops short.
  const signalled = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));

  const greeting = [
    `Decklog listening on ${server.url}`,
    server.signInLink && `Sign in (once, within 15 minutes): ${server.signInLink}`,
    server.adminTokenFile && `The admin token is in ${server.adminTokenFile}`,
    ...server.warnings,
  ];
  // In one write, so that a script that waits for the first line has the rest too.
  console.log(greeting.filter(Boolean).join('\n'));

  await signalled;
  await server.close();
}
