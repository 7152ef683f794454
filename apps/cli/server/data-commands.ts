import { resolve } from 'node:path';
import { InvalidArgumentError, type Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { BackupSummary } from '../../../libs/operations/backups/manifest.js';
import type { LossReport } from '../../../libs/operations/losses/accept-log.js';
import type { RepairAction } from '../../../libs/operations/losses/repairs.js';
import type { SettingFlags } from '../../../libs/settings/settings.js';
import { jsonCommand } from '../terminal/flags.js';
import { fields, neutralise, print, table, type OutputFlags } from '../terminal/output.js';
import { confirmed } from '../terminal/questions.js';
import { settingsFrom, withDataFlag } from './settings.js';

const SHOWN_ENTRIES = 30;
const SHOWN_CHARACTERS = 80;
const INTERVAL_MS = 2000;

const REPAIRS: Record<RepairAction, string> = {
  'revoke-token': 'Tokens and links to revoke again',
  'revoke-grant': 'Grants to revoke again',
  'restore-actor': 'Removals, roles and admin tokens to set again',
  'revoke-rule': 'Always-allow rules to revoke again',
  'withhold-secret': 'Secrets to withhold again',
  'erase-again': 'Erasures to carry out again',
  'stop-agent': 'Agents to stop',
  'cancel-task': 'Tasks to cancel, since they had ended',
  'fail-execution': 'Executions to fail, since they have a gap',
  'mark-conversation': 'Conversations to give a notice',
};

type DataFlags = SettingFlags & OutputFlags;

export function addDataCommands(program: Command): void {
  const add = (name: string, description: string): Command =>
    withDataFlag(jsonCommand(program, name, description));
  add('backup', "copy a server's or host's log, keys and native histories, also while it runs")
    .argument('<folder>', 'a new or empty folder', folderPath)
    .action(backUp);
  add('restore', 'fill an empty data folder, and any EventStoreDB at DECKLOG_EVENTSTORE_URL, from a backup')
    .argument('<folder>', 'what "decklog backup" made', folderPath)
    .action(restore);
  add('migrate', "copy a stopped server's embedded log to the EventStoreDB at DECKLOG_EVENTSTORE_URL").action(
    migrate,
  );
  add('rebuild', "delete a stopped server's read models, and build them again from the log").action(rebuild);
  add('accept-log', 'report what a stopped server has seen and its log has lost, and go on without that')
    .option('-y, --yes', 'do not ask')
    .action(acceptLog);
}

async function backUp(folder: string, { json, ...flags }: DataFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const { backUp } = await import('../../../libs/operations/backups/back-up.js');
  const summary = await backUp(settings, folder);
  print({ json }, { folder, ...summary }, () => `Backed up to ${folder}\n${describeBackup(summary)}`);
}

async function restore(folder: string, { json, ...flags }: DataFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const { restore } = await import('../../../libs/operations/backups/back-up.js');
  const summary = { data: settings.data, ...(await restore(settings, folder, copyProgress())) };
  print({ json }, summary, ({ data }) => `Restored to ${data}\n${describeBackup(summary)}`);
}

/** An unset shell variable must not name the current folder. */
function folderPath(text: string): string {
  if (text === '') throw new InvalidArgumentError('It is empty.');
  return resolve(text);
}

function describeBackup({ at, events, keys, nativeSessions }: BackupSummary): string {
  return fields({
    'As of': at,
    Events: events ?? "none: this is a host's folder",
    'Keys and settings': keys.join(', ') || 'none',
    'Native histories': nativeSessions,
  });
}

async function migrate({ json, ...flags }: DataFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const { migrate } = await import('../../../libs/operations/storage/migrate.js');
  print({ json }, await migrate(settings, copyProgress()), ({ events, copiedEarlier }) =>
    [
      `EventStoreDB has all ${events} events${copiedEarlier > 0 ? `, ${copiedEarlier} of them from an earlier run` : ''}, and they read back the same.`,
      'From now on, start the server with this DECKLOG_EVENTSTORE_URL. The embedded log is kept, and no longer used.',
    ].join('\n'),
  );
}

async function rebuild({ json, ...flags }: DataFlags): Promise<void> {
  const settings = await settingsFrom(flags);
  const { rebuildReadModels } = await import('../../server/maintenance.js');
  await rebuildReadModels(settings);
  print({ json }, { data: settings.data }, ({ data }) => `Rebuilt the read models in ${data} from the log.`);
}

async function acceptLog({ json, yes, ...flags }: DataFlags & { yes?: boolean }): Promise<void> {
  const settings = await settingsFrom(flags);
  const { acceptLog } = await import('../../server/maintenance.js');
  const outcome = await acceptLog(settings, async (loss) => {
    if (!json) console.log(neutralise(describeLoss(loss)));
    return yes ?? (process.stdin.isTTY && (await confirmed('Accept the older log?')));
  });
  print({ json }, outcome, ({ loss, keptIn }) => {
    if (!loss) return `The log lacks nothing that the read models in ${settings.data} hold.`;
    if (!keptIn) return '';
    return `Accepted. The whole report and the earlier read models are in ${keptIn}. Start the server.`;
  });
  if (outcome.loss && !outcome.keptIn)
    throw new DecklogError('refused', 'Nothing was changed.', 'Add --yes to accept the older log.');
}

function describeLoss({ streams, auditEntries, repairs }: LossReport): string {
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
      TIME: 'at',
      ACTOR: 'actor',
      ACTION: 'action',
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

/** Says every few seconds how far a long copy has come. */
function copyProgress(): (copied: number, total: number) => void {
  let shownAt = performance.now();
  return (copied, total) => {
    if (performance.now() - shownAt < INTERVAL_MS) return;
    shownAt = performance.now();
    console.error(`Copied ${copied} of ${total} events.`);
  };
}
