import { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { Finding } from '../../../libs/agent-host/doctor/diagnose.js';
import type { SettingFlags, Settings } from '../../server/startup/settings.js';
import { connect } from '../conversation/open-conversation.js';
import { remark } from '../conversation/wording.js';
import { EXIT } from '../exit-codes.js';
import { findServer } from '../find-server.js';
import { JSON_FLAG, print, type OutputFlags } from '../output.js';
import { settingsFrom, withHostFlags } from '../server-flags.js';

type DoctorFlags = SettingFlags & OutputFlags & { local?: boolean };

export function doctorCommand(): Command {
  const command = new Command('doctor').description(
    'check harnesses, keys, workspaces, containment and isolation',
  );
  return withHostFlags(command)
    .option('--local', 'check what a server or host would have if started here, even if one is running')
    .option(...JSON_FLAG)
    .action(doctor);
}

async function doctor({ json, local, ...flags }: DoctorFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const findings = (local ? undefined : await examineServer(flags.data)) ?? (await examineHere(settings));
  print({ json }, findings, () => findings.map(describe).join('\n'));
  if (findings.some(({ ok }) => !ok)) process.exitCode = EXIT.failed;
}

/** A running server has keys and flags that this shell may lack. Gives nothing if there is none to ask. */
async function examineServer(data: string | undefined): Promise<Finding[] | undefined> {
  const { diagnoseServer } = await import('../../../libs/agent-host/doctor/diagnose.js');
  try {
    const server = findServer(data ? { ...process.env, DECKLOG_DATA: data, DECKLOG_URL: '' } : process.env);
    const client = await connect(server);
    const [seats, workspaces] = await Promise.all([client.listSeats(), client.listWorkspaces()]);
    return diagnoseServer(server.url, { seats, workspaces });
  } catch (error) {
    if (!(error instanceof DecklogError)) throw error;
    if (error.code !== 'unavailable')
      remark(`No running server could be asked, so this is about this shell. ${error.message}`);
    return undefined;
  }
}

async function examineHere(settings: Settings): Promise<Finding[]> {
  return (await import('../../server/startup/examine-host.js')).examineHost(settings);
}

function describe({ subject, ok, detail, remedy }: Finding): string {
  return `${ok ? 'ok     ' : 'PROBLEM'}  ${subject}: ${detail}${remedy === null ? '' : `\n         ${remedy}`}`;
}
