import type { Command } from 'commander';
import { connect } from '../connection.js';
import { startingWith } from '../ids.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonCommand } from '../terminal/flags.js';
import { ago, print, printList, shortId, type OutputFlags } from '../terminal/output.js';
import { requireConsent } from '../terminal/questions.js';

export function addAgentCommands(program: Command): void {
  const agents = program.command('agents').description("list or force-stop anyone's agents (admins)");
  jsonCommand(agents, 'list', 'list those that are not stopped', { isDefault: true }).action(list);
  jsonCommand(agents, 'stop', 'end an agent and every process that it started, with no grant')
    .argument('<conversation>', 'its id, or a unique start of it')
    .option('-y, --yes', 'do not ask')
    .action(stop);
}

async function list(flags: OutputFlags): Promise<void> {
  printList(flags, await (await connect()).listAgents(), 'No agent is running.', {
    ID: ({ conversation }) => shortId(conversation),
    STATE: 'state',
    ACTIVE: ({ lastActivityAt }) => ago(lastActivityAt),
    CREATOR: 'creator',
    CONTROLLER: 'controller',
    SEAT: 'seat',
    WORKSPACE: 'workspace',
    TITLE: 'title',
  });
}

async function stop(start: string, flags: OutputFlags & { yes?: boolean }): Promise<void> {
  const client = await connect();
  const agents = await client.listAgents();
  const ifNone = `No running agent's id starts with "${start}".`;
  const { conversation: id, creator } = startingWith(start, agents, 'conversation', ifNone, 'agents');
  if (!flags.yes)
    await requireConsent(`End ${creator}'s agent and every process that it started, even in mid-step?`);
  const agent = await client.stopAgent(id);
  const isProved = agent.state === 'stopped';
  print(flags, agent, () =>
    isProved
      ? 'Stopped, with proof.'
      : `The stop is ordered, but not proved. See why with: decklog audit replay ${id}`,
  );
  if (!isProved) process.exitCode = EXIT.uncertain;
}
