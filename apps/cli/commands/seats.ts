import { Command } from 'commander';
import type { Seat } from '../../../libs/client/index.js';
import { connect } from '../conversation/open-conversation.js';
import { fields, JSON_FLAG, print, type OutputFlags } from '../output.js';

export function seatsCommand(): Command {
  return new Command('seats')
    .description('list the agents that you may start, and what each works with')
    .option(...JSON_FLAG)
    .action(async (flags: OutputFlags) => {
      const seats = await (await connect()).listSeats();
      print(flags, seats, () => seats.map(describe).join('\n\n') || 'There is no seat for you.');
    });
}

function describe({ id, harness, model, equipment, policy, policyModes, problem, remedy }: Seat): string {
  return fields({
    Seat: id,
    Agent: `${harness}, ${model}`,
    Thinking: equipment.thinking,
    Tools: equipment.tools.join(', ') || 'none',
    'MCP servers': equipment.mcpServers.join(', ') || null,
    Skills: equipment.skills.join(', ') || null,
    Policy: `${policy} (permitted: ${policyModes.join(', ')})`,
    'Not ready': problem,
    Remedy: remedy,
  });
}
