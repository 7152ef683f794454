import { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { LossReport } from '../../server/losses/accept-log.js';
import type { RepairAction } from '../../server/losses/repairs.js';
import type { SettingFlags } from '../../server/startup/settings.js';
import { ask } from '../conversation/questions.js';
import { fields, JSON_FLAG, neutralise, print, table, type OutputFlags } from '../output.js';
import { settingsFrom, withDataFlag } from '../server-flags.js';

const SHOWN_ENTRIES = 30;
const SHOWN_CHARACTERS = 80;

const REPAIRS: Record<RepairAction, string> = {
  'revoke-token': 'Tokens and links to revoke again',
  'revoke-grant': 'Grants to revoke again',
  'withhold-secret': 'Secrets to withhold again',
  'stop-agent': 'Agents to stop',
  'cancel-task': 'Tasks to cancel, since they had ended',
  'fail-execution': 'Executions to fail, since they have a gap',
  'mark-conversation': 'Conversations to give a notice',
};

export function acceptLogCommand(): Command {
  return withDataFlag(new Command('accept-log'))
    .description('report what a stopped server has seen and its log has lost, and go on without that')
    .option('-y, --yes', 'do not ask')
    .option(...JSON_FLAG)
    .action(run);
}

async function run({ json, yes, ...flags }: SettingFlags & OutputFlags & { yes?: boolean }): Promise<void> {
  const settings = await settingsFrom(flags);
  const { acceptLog } = await import('../../server/losses/accept-log.js');
  const outcome = await acceptLog(settings, async (loss) => {
    if (!json) console.log(neutralise(describe(loss)));
    return yes ?? (process.stdin.isTTY && /^y(es)?$/i.test(await ask('Accept the older log? [y/N] ')));
  });
  print({ json }, outcome, ({ loss, keptIn }) => {
    if (!loss) return `The log lacks nothing that the read models in ${settings.data} hold.`;
    if (!keptIn) return '';
    return `Accepted. The whole report and the earlier read models are in ${keptIn}. Start the server.`;
  });
  if (outcome.loss && !outcome.keptIn)
    throw new DecklogError('refused', 'Nothing was changed.', 'Add --yes to accept the older log.');
}

function describe({ streams, auditEntries, repairs }: LossReport): string {
  const categories = streams.map((stream) => stream.slice(0, stream.indexOf('-')));
  const countOf = <Item>(items: Item[], wanted: Item): number =>
    items.filter((item) => item === wanted).length;
  const actions = repairs.map(({ action }) => action);
  const shown = auditEntries.slice(-SHOWN_ENTRIES);
  return [
    'Streams that are gone or cut short:',
    fields(Object.fromEntries([...new Set(categories)].map((name) => [name, countOf(categories, name)]))),
    '',
    `Entries of the audit log that are lost: ${auditEntries.length}${shown.length < auditEntries.length ? `. The last ${SHOWN_ENTRIES}:` : ''}`,
    table(shown, {
      TIME: ({ at }) => at,
      ACTOR: ({ actor }) => actor,
      ACTION: ({ action }) => action,
      DETAIL: ({ detail }) => detail.slice(0, SHOWN_CHARACTERS),
    }),
    '',
    fields(
      Object.fromEntries(
        Object.entries(REPAIRS).map(([action, words]) => [words, countOf<string>(actions, action)]),
      ),
    ),
    "Clients' cursors will expire.",
    '',
  ].join('\n');
}
