import { Command } from 'commander';
import type { Diff } from '../../../libs/client/index.js';
import { INCOMPLETE_LINE, unifiedDiff } from '../../../libs/contracts/unified-diff.js';
import { connect, CONVERSATION_ARGUMENT, findConversation } from '../conversation/open-conversation.js';
import { remark } from '../conversation/wording.js';
import { JSON_FLAG, neutralise, print, table } from '../output.js';
import { wholeNumber } from '../whole-number.js';

interface DiffFlags {
  turn?: number;
  files?: boolean;
  json?: boolean;
}

export function diffCommand(): Command {
  return new Command('diff')
    .description("print what a conversation's agent changed, as a unified diff")
    .argument(...CONVERSATION_ARGUMENT)
    .option('--turn <number>', 'only this turn, counting from 1', wholeNumber(1, 999_999))
    .option('--files', 'only list the files')
    .option(...JSON_FLAG)
    .action(show);
}

async function show(name: string, { turn, files, json }: DiffFlags): Promise<void> {
  const client = await connect();
  const { conversation } = await findConversation(client, name);
  if (json || files) {
    print({ json }, await client.checkouts.changes(conversation, turn), listFiles);
    return;
  }
  // A file or a pipe gets every byte, and binary files, or the patch would not apply.
  const diff = process.stdout.isTTY
    ? neutralise(unifiedDiff(await client.checkouts.changes(conversation, turn)).replace(INCOMPLETE_LINE, ''))
    : await client.checkouts.diff(conversation, turn);
  if (diff === '') remark('Nothing has changed.');
  process.stdout.write(diff);
}

function listFiles({ files, unlistedFiles }: Diff): string {
  const listed = table(files, {
    STATUS: ({ status }) => status,
    OMITTED: ({ omitted }) => omitted,
    PATH: ({ path, oldPath }) => (oldPath === null ? path : `${oldPath} -> ${path}`),
  });
  return unlistedFiles > 0 ? `${listed}\nand ${unlistedFiles} more` : listed;
}
