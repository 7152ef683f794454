import { Command } from 'commander';
import type { WebhookStatus } from '../../../libs/client/index.js';
import { connect } from '../conversation/open-conversation.js';
import { ago, remark } from '../conversation/wording.js';
import { EXIT } from '../exit-codes.js';
import { JSON_FLAG, print, table, type OutputFlags } from '../output.js';

export function webhooksCommand(): Command {
  return new Command('webhooks')
    .description("show how each webhook's deliveries stand, as an admin")
    .option(...JSON_FLAG)
    .action(list);
}

async function list(flags: OutputFlags): Promise<void> {
  const items = await (await connect()).listWebhooks();
  if (flags.json || items.length > 0) print(flags, items, describe);
  else remark('decklog.yaml names no webhooks.');
  if (items.some(({ problem }) => problem !== null)) process.exitCode = EXIT.failed;
}

function describe(items: WebhookStatus[]): string {
  return table(items, {
    NAME: ({ id }) => id,
    TO: ({ origin }) => origin,
    WAITING: ({ waiting }) => waiting,
    DELIVERED: ({ deliveredAt }) => deliveredAt && ago(deliveredAt),
    PROBLEM: ({ problem }) => problem,
  });
}
