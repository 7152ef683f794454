import { Option, type Command } from 'commander';
import type { Grant } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { CAPABILITIES, capabilitiesOf } from '../../../libs/contracts/roles.js';
import { expiryOf } from '../audit/typed-time.js';
import { connectTo, CONVERSATION_ARGUMENT } from '../conversations/open-conversation.js';
import { jsonCommand } from '../terminal/flags.js';
import { print, table, type OutputFlags } from '../terminal/output.js';

type ShareFlags = OutputFlags & { role?: string; expires?: string; reason?: string; revoke?: boolean };

export function addShareCommand(program: Command): void {
  jsonCommand(program, 'share', 'give a person access to a conversation, or list who has it')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[name]', 'who gets or loses access')
    .option('--role <role>', 'viewer, operator, or capabilities such as observe,approve (default: viewer)')
    .option('--expires <when>', 'such as 12h or 2030-01-31 (default: 7d)', expiryOf)
    .option('--reason <text>', 'for the audit log; an admin needs one to grant themselves access')
    .addOption(new Option('--revoke', 'end their access instead').conflicts(['role', 'expires', 'reason']))
    .action(share);
}

async function share(name: string, actor: string | undefined, flags: ShareFlags): Promise<void> {
  const { role = 'viewer', expires: expiresAt = expiryOf('7d'), reason } = flags;
  const capabilities = capabilitiesOf(role) ?? capabilitiesOf(role.split(',').map((one) => one.trim()));
  if (!capabilities)
    throw new DecklogError(
      'invalid_input',
      '--role must be viewer, operator, or a list of capabilities that includes observe.',
      `The capabilities are ${CAPABILITIES.join(', ')}.`,
    );
  const [client, id] = await connectTo(name);
  const describe = (grants: Grant[]): string =>
    table(grants, {
      NAME: 'actor',
      UNTIL: (grant) => (grant.expiresAt.startsWith('9999') ? null : grant.expiresAt),
      MAY: (grant) =>
        grant.capabilities.length === CAPABILITIES.length ? 'everything' : grant.capabilities.join(', '),
    });
  if (actor === undefined) {
    if (flags.revoke ?? flags.role ?? flags.expires ?? reason)
      throw new DecklogError('invalid_input', "The person's name is missing.");
    print(flags, await client.listGrants(id), describe);
  } else if (flags.revoke) {
    const grant = (await client.listGrants(id)).find((one) => one.actor === actor);
    if (!grant) throw new DecklogError('not_found', `${actor} has no access to it.`);
    print(flags, await client.revokeGrant(id, grant.id), () => `${actor} no longer has access.`);
  } else
    print(flags, await client.createGrant(id, { actor, capabilities, expiresAt, reason }), (grant) =>
      describe([grant]),
    );
}
