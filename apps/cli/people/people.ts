import { Argument, type Command } from 'commander';
import type { Removal } from '../../../libs/client/index.js';
import { removalInWords } from '../../../libs/contracts/removal-words.js';
import { PERSON_ROLES } from '../../../libs/contracts/roles.js';
import { connect } from '../connection.js';
import { jsonCommand } from '../terminal/flags.js';
import { print, printList, remark, shortId, type OutputFlags } from '../terminal/output.js';
import { requireConsent } from '../terminal/questions.js';

export function addPeopleCommands(program: Command): void {
  const people = program.command('people').description('list people, change a role, or remove a person');
  jsonCommand(people, 'list', 'list the people, services and hosts', { isDefault: true }).action(list);
  jsonCommand(people, 'role', "change a person's role, at once (admins)")
    .argument('<name>', 'whose role to change')
    .addArgument(new Argument('<role>', 'their new role').choices(PERSON_ROLES))
    .action(changeRole);
  jsonCommand(people, 'remove', 'end all that a person holds, made or has running, for good (admins)')
    .argument('<name>', 'whom to remove')
    .option('--to <name>', 'who gets their conversations (default: you)')
    .option('-y, --yes', 'do not ask')
    .action(remove);
}

async function list(flags: OutputFlags): Promise<void> {
  printList(flags, await (await connect()).listActors(), 'There is nobody.', {
    NAME: 'id',
    ROLE: 'role',
    'FULL NAME': 'name',
    EMAIL: 'email',
  });
}

async function changeRole(
  id: string,
  role: (typeof PERSON_ROLES)[number],
  flags: OutputFlags,
): Promise<void> {
  print(flags, await (await connect()).updateActor(id, { role }), () => `${id} now has the role ${role}.`);
}

async function remove(id: string, flags: OutputFlags & { to?: string; yes?: boolean }): Promise<void> {
  const client = await connect();
  const heir = flags.to ?? (await client.me()).id;
  const plan = await client.getRemoval(id);
  if (!flags.yes && !plan.isRemoved) {
    remark(removalInWords(plan).join('\n'));
    await requireConsent(`Remove ${id} for good, and hand their conversations to ${heir}?`);
  }
  print(flags, await client.removeActor(id, heir), (removal) =>
    [
      plan.isRemoved ? `${id} was removed before.` : `${id} is removed. Their conversations go to ${heir}.`,
      ...(flags.yes && !plan.isRemoved ? removalInWords(removal) : []),
      ...replacements(removal),
      `If ${id} knew the admin token, replace it: decklog tokens replace-admin`,
    ].join('\n'),
  );
}

function replacements({ toReplace }: Removal): string[] {
  if (toReplace.length === 0) return [];
  return [
    'They may know these tokens of hosts and services, which still work. Replace each:',
    ...toReplace.map(
      ({ actor, id }) =>
        `  decklog tokens create Replacement --of ${actor}; decklog tokens revoke ${shortId(id)} --of ${actor}`,
    ),
  ];
}
