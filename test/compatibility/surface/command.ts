import 'reflect-metadata';
import type { Command } from 'commander';
import { EXIT } from '../../../apps/cli/terminal/exit-codes.js';
import { decklogProgram } from '../../../apps/cli/all-commands.js';
import { WebhookSection } from '../../../libs/inbox/processes/webhook-config.js';
import { VARIABLES } from '../../../libs/settings/settings.js';
import * as sections from '../../../libs/agent-host/config/config-sections.js';
import { note, type Surface } from './surface.js';

/** Commands, flags and exit codes, and the settings that a server is started with. */
export async function commandSurface(): Promise<Surface> {
  const surface: Surface = {};
  noteCommand(surface, 'decklog', await decklogProgram());
  for (const [meaning, code] of Object.entries(EXIT)) note(surface, `exit code ${code}`, `means ${meaning}`);
  for (const variable of Object.values(VARIABLES)) note(surface, `$${variable}`);
  for (const [name, section] of Object.entries({ ...sections, WebhookSection })) {
    if (!('properties' in section)) continue;
    for (const key of Object.keys(section.properties)) note(surface, `decklog.yaml ${name}.${key}`);
  }
  return surface;
}

function noteCommand(surface: Surface, place: string, command: Command): void {
  note(surface, place, ...command.aliases().map((alias) => `also ${alias}`));
  command.registeredArguments.forEach(({ required, variadic, argChoices }, index) => {
    note(surface, `${place} <${index + 1}>`, ...takes(argChoices, variadic));
    if (required) note(surface, place, `needs <${index + 1}>`);
  });
  for (const { long, short, required, optional, mandatory, variadic, argChoices } of command.options) {
    const flag = `${place} ${long}`;
    note(surface, flag, ...(required || optional ? takes(argChoices, variadic) : []));
    if (required) note(surface, flag, 'needs a value');
    if (short) note(surface, flag, `also ${short}`);
    if (mandatory) note(surface, place, `needs ${long}`);
  }
  for (const inner of command.commands) noteCommand(surface, `${place} ${inner.name()}`, inner);
}

function takes(choices: readonly string[] | undefined, variadic: boolean): string[] {
  return [...(choices ?? ['any value']), ...(variadic ? ['several'] : [])].map((one) => `takes ${one}`);
}
