import { Command, Option } from 'commander';
import type { SearchHit, SearchOptions, SearchPage } from '../../../libs/client/index.js';
import { plainLine } from '../../../libs/contracts/executions/text.js';
import { connect, findConversation } from '../conversation/open-conversation.js';
import { EXIT } from '../exit-codes.js';
import { findServer } from '../find-server.js';
import { JSON_FLAG, jsonLine, neutralise, type OutputFlags } from '../output.js';
import { wholeNumber } from '../whole-number.js';

const START_OF_CONVERSATION_ID = /^[0-9a-f][0-9a-f-]{0,24}$/;

export function searchCommand(): Command {
  return new Command('search')
    .description('find text in the conversations, execution logs and tasks that you may see, newest first')
    .argument('<text...>', 'what to find; put -- before text that begins with a dash')
    .addOption(
      new Option('--source <source>', 'only hits from there').choices(['conversation', 'execution', 'task']),
    )
    .option('--in <id>', 'only this conversation, execution or task')
    .option('--limit <hits>', 'how many to show (default: 20)', wholeNumber(1, 100))
    .option('--cursor <cursor>', 'go on from an earlier page')
    .option(...JSON_FLAG)
    .action(search);
}

async function search(words: string[], { json, ...options }: SearchOptions & OutputFlags): Promise<void> {
  const server = findServer();
  const client = await connect(server);
  if (options.in !== undefined && START_OF_CONVERSATION_ID.test(options.in))
    options.in = (await findConversation(client, options.in)).conversation;
  const page = await client.search(words.join(' '), options);
  if (json) console.log(jsonLine(page));
  else show(page, server.url);
  if (page.items.length === 0) process.exitCode = page.indexing ? EXIT.unavailable : EXIT.failed;
}

function show({ items, nextCursor, indexing }: SearchPage, url: string): void {
  if (items.length === 0) console.error('Nothing matches.');
  else console.log(items.map((hit) => describe(hit, url)).join('\n\n'));
  if (nextCursor) console.error(`\nThere are older hits: add --cursor ${nextCursor}`);
  if (indexing) console.error('The index is still catching up, so hits may be missing.');
}

function describe({ source, title, label, at, snippet, link }: SearchHit, url: string): string {
  const plain = (text: string): string => neutralise(plainLine(text));
  const hasColours = process.stdout.isTTY && process.stdout.hasColors();
  const pieces = snippet.map(({ text, isMatch }) =>
    isMatch && hasColours ? `\x1b[1;33m${plain(text)}\x1b[0m` : plain(text),
  );
  const heading = plain(`${title} (${source}, ${label}, ${at})`);
  return `${heading}\n  ${pieces.join('')}\n  ${plain(url.replace(/\/$/, '') + link)}`;
}
