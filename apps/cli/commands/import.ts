import { Command } from 'commander';
import { connect, shortId } from '../conversation/open-conversation.js';
import { counted, remark } from '../conversation/wording.js';
import { EXIT } from '../exit-codes.js';
import { paceHeapGrowth } from '../heap-growth.js';
import { findHistories, usualFolders } from '../import/find-histories.js';
import type { FileOutcome } from '../import/import-files.js';
import { ProgressLine } from '../import/progress-line.js';
import { JSON_FLAG, jsonLine, neutralise, type OutputFlags } from '../output.js';

export function importCommand(): Command {
  return new Command('import')
    .description('import pi and Claude Code histories as read-only conversations')
    .argument('[path...]', "files or folders (default: the harnesses' usual folders)")
    .option(...JSON_FLAG)
    .action(importHistories);
}

async function importHistories(named: string[], { json }: OutputFlags): Promise<void> {
  paceHeapGrowth();
  const paths = named.length > 0 ? named : usualFolders();
  const files = await findHistories(paths);
  const { FileImporter } = await import('../import/import-files.js');
  const importer = new FileImporter((await connect()).imports);
  const progress = new ProgressLine(files.length);
  const outcomes: FileOutcome[] = [];

  for (const [index, found] of files.entries()) {
    const outcome = await importer
      .import(found, (readBytes, size) => progress.show(index, found.file, readBytes, size))
      .finally(() => progress.erase());
    outcomes.push(outcome);
    if (!json) report(outcome);
  }
  if (outcomes.some(({ hasFailed }) => hasFailed)) process.exitCode = EXIT.failed;
  if (json)
    console.log(
      jsonLine(
        outcomes.map(({ file, conversation, entries, warnings }) => ({
          file,
          conversation,
          entries,
          warnings,
        })),
      ),
    );
  else remark(files.length > 0 ? summary(outcomes) : `There is no .jsonl file in ${paths.join(' or ')}.`);
}

function report({ file, conversation, entries, added, warnings }: FileOutcome): void {
  if (conversation !== null) {
    const news = added === entries ? '' : ` (${added} new)`;
    console.log(
      neutralise(`${shortId(conversation)}  ${counted(entries, 'entry', 'entries')}${news}  ${file}`),
    );
  }
  for (const { line, message } of warnings) remark(`${file}${line === null ? '' : `:${line}`}: ${message}`);
}

function summary(outcomes: FileOutcome[]): string {
  const imported = outcomes.filter(({ conversation }) => conversation !== null).length;
  const added = outcomes.reduce((sum, outcome) => sum + outcome.added, 0);
  return `Imported ${imported} of ${counted(outcomes.length, 'file')}, with ${counted(added, 'new entry', 'new entries')}.`;
}
