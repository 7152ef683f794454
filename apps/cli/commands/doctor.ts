import { Command } from 'commander';
import type { Finding } from '../../../libs/host/doctor/diagnose.js';
import type { SettingFlags } from '../../server/startup/settings.js';
import { EXIT } from '../exit-codes.js';
import { settingsFrom, withHostFlags } from '../server-flags.js';

export function doctorCommand(): Command {
  const command = new Command('doctor').description(
    'check harnesses, keys, workspaces, containment and isolation',
  );
  return withHostFlags(command).option('--json', 'print JSON').action(doctor);
}

async function doctor({ json, ...flags }: SettingFlags & { json?: boolean }): Promise<void> {
  const settings = await settingsFrom(flags);
  const { examineHost } = await import('../../server/startup/examine-host.js');
  const findings = await examineHost(settings);
  console.log(json ? JSON.stringify(findings) : findings.map(describe).join('\n'));
  if (findings.some(({ ok }) => !ok)) process.exitCode = EXIT.failed;
}

function describe({ subject, ok, detail, remedy }: Finding): string {
  return `${ok ? 'ok     ' : 'PROBLEM'}  ${subject}: ${detail}${remedy === null ? '' : `\n         ${remedy}`}`;
}
