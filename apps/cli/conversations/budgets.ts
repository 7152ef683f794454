import type { Command } from 'commander';
import { dollars, spentInWords } from '../../../libs/contracts/budget-words.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect } from '../connection.js';
import { amount, jsonCommand } from '../terminal/flags.js';
import { print, remark, shortId, table, type OutputFlags } from '../terminal/output.js';
import { CONVERSATION_ARGUMENT, findConversation } from './open-conversation.js';

type Limit = number | 'none';
interface CapFlags extends OutputFlags {
  installation?: Limit;
  eachPerson?: Limit;
}

export function addBudgetCommands(program: Command): void {
  jsonCommand(program, 'budget', 'show or set what a conversation may spend')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[dollars]', 'the new budget, with what is spent already, or "none"', limit)
    .action(budget);
  jsonCommand(program, 'caps', "show today's spending, or as an admin set daily caps")
    .argument('[person]', 'whose own cap to set')
    .argument('[dollars]', 'that cap, or "none"', limit)
    .option('--each-person <dollars>', 'the cap of whoever has none of their own, or "none"', limit)
    .option('--installation <dollars>', 'the cap on all together, or "none"', limit)
    .action(caps);
}

async function budget(name: string, wanted: Limit | undefined, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const { conversation: id } = await findConversation(client, name);
  const answer = await (wanted ? client.setBudget(id, orNull(wanted)) : client.getBudget(id));
  print(
    flags,
    answer,
    ({ limitUsd }) =>
      `Spent ${spentInWords(answer, limitUsd)}${limitUsd === null ? ', with no budget' : ''}.`,
  );
  if (wanted && (await client.getStatus(id)).code === 'budget-raised')
    remark(`Go on with: decklog resume ${shortId(id)} "Go on"`);
}

async function caps(person: string | undefined, own: Limit | undefined, flags: CapFlags): Promise<void> {
  if (person !== undefined && !own)
    throw new DecklogError('invalid_input', `Give the cap of ${person} too, in dollars, or "none".`);
  const body = {
    installation: flags.installation && orNull(flags.installation),
    eachPerson: flags.eachPerson && orNull(flags.eachPerson),
    people: person && own ? [{ person, limitUsd: orNull(own) }] : undefined,
  };
  const client = await connect();
  const answer = await (Object.values(body).some((change) => change !== undefined)
    ? client.request('PATCH caps', { body })
    : client.request('GET caps'));
  print(flags, answer, ({ installation, eachPerson, people }) =>
    [
      table([...people, ...(installation ? [{ person: 'All together', ...installation }] : [])], {
        WHO: 'person',
        'TODAY (UTC)': (row) => spentInWords(row, row.limitUsd),
      }),
      ...(eachPerson === null ? [] : [`Whoever has no cap of their own has ${dollars(eachPerson)} a day.`]),
    ].join('\n'),
  );
}

function limit(text: string): Limit {
  return text === 'none' ? text : amount(text);
}

function orNull(given: Limit): number | null {
  return given === 'none' ? null : given;
}
