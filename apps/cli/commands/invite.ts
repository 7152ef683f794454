import { Command, Option } from 'commander';
import type { Actor } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect } from '../conversation/open-conversation.js';
import { JSON_FLAG, type OutputFlags } from '../output.js';
import { showInvitation } from '../people/show-invitation.js';

export function inviteCommand(): Command {
  return new Command('invite')
    .description('add a person, and print the one-time link that lets them in')
    .argument('<name>', 'letters, digits, dots, dashes and underscores')
    .addOption(new Option('--role <role>', '(default: member)').choices(['member', 'guest', 'admin']))
    .option('--qr', 'show the link as a QR code too')
    .option(...JSON_FLAG)
    .action(invite);
}

async function invite(
  id: string,
  flags: OutputFlags & { role?: Actor['role']; qr?: boolean },
): Promise<void> {
  const client = await connect();
  const invitation = await client.invite({ id, role: flags.role }).catch((error: unknown) => {
    if (!(error instanceof DecklogError) || error.code !== 'conflict') throw error;
    const remedy = `Pick another name. For a new link for that person, run: decklog devices add --of ${id}`;
    throw new DecklogError('conflict', error.message, remedy);
  });
  await showInvitation(invitation, flags);
}
