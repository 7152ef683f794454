import { realpath } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Mutex } from 'async-mutex';
import { commandIn, OWN_COMMANDS, requireCommand, type SlashCommand } from '../../contracts/index.js';
import type { SeatConfig } from '../config/host-config.js';
import { SEAT_FOLDER, type DefinitionFormat } from '../harnesses/adapter.js';
import { ADAPTERS } from '../harnesses/adapters.js';
import type { Controls, NativePrompt } from '../harnesses/driver.js';
import type { HostContext } from '../host-context.js';
import {
  copySeatDefinitions,
  definitionOf,
  readDefinitions,
  withoutMentions,
  writeAsText,
} from './definitions.js';
import { NativeSessions } from './native-sessions.js';

const MAX_COMMANDS = 1000;
const MAX_DESCRIPTION_CODE_UNITS = 200;

/** The commands, skills and subagents of one run. */
export class RunCommands {
  private readonly steps = new Mutex();
  private files = new Map<string, string>();
  private known: SlashCommand[] | undefined;
  private place: { workspace: string; target: string } | undefined;

  constructor(
    private readonly seat: SeatConfig,
    private readonly nativeSession: string,
    private readonly host: HostContext & { sessions: NativeSessions },
  ) {}

  /** Before the harness starts. */
  async prepare(workspace: string, target: string): Promise<void> {
    this.place = { workspace, target };
    await copySeatDefinitions(this.seat, target);
    await this.takeIn();
  }

  /** `mayChange` is false during a turn, which goes on with what it began with. */
  list(controls: Controls, mayChange: boolean): Promise<SlashCommand[]> {
    return this.steps.runExclusive(async () => {
      // With no sandbox the agent can write beside the copies, and could lead the host's writes elsewhere.
      const isLive = this.format.canReload && this.inSandbox;
      if (mayChange && isLive && (await this.takeIn())) this.known = undefined;
      return (this.known ??= await this.load(controls));
    });
  }

  /** The text that the harness is to get. Only a command that it has listed is ever put to it as one. */
  async interpret(
    controls: Controls,
    text: string,
    asCommand = false,
  ): Promise<Pick<NativePrompt, 'text' | 'asCommand'>> {
    let known = await this.list(controls, true);
    const typed = asCommand && commandIn(text);
    if (!typed) {
      // A harness may look past a space for a command.
      return {
        text,
        asCommand: asCommand && this.inSandbox && /(^|\s)@\S/.test(text) && !/^\s*\//.test(text),
      };
    }
    // An MCP server's prompts come once it has connected.
    if (!known.some(({ name }) => name === typed.name)) known = this.known = await this.load(controls);
    const { name } = requireCommand(typed.name, known);
    const prompt = await this.asPrompt(name, typed.argument);
    if (prompt) return { text: prompt };
    const rest = this.inSandbox ? typed.argument : withoutMentions(typed.argument);
    return { text: `/${name} ${rest}`.trimEnd(), asCommand };
  }

  private get inSandbox(): boolean {
    return this.host.supervisor.isolation === 'sandbox';
  }

  private async asPrompt(name: string, argument: string): Promise<string | undefined> {
    const { format, seat } = this;
    if (!format.asPrompt || !this.place) return undefined;
    const isSeats = name.startsWith(`${SEAT_FOLDER}:`);
    let definition = isSeats ? undefined : definitionOf(name, this.place.workspace, this.files, format);
    // A harness may also list a seat's by its bare name.
    for (const folder of [...seat.skills, ...(seat.commands ?? [])]) {
      if (definition) break;
      const real = await realpath(folder).catch(() => folder);
      const files = await readDefinitions(dirname(real), [basename(real)]);
      definition = definitionOf(name, dirname(real), files, format);
    }
    return format.asPrompt(name, argument, definition);
  }

  private get format(): DefinitionFormat {
    return ADAPTERS[this.seat.harness].definitions;
  }

  /** Tells whether any file has changed. A harness reads those of a trusted workspace itself. */
  private async takeIn(): Promise<boolean> {
    if (!this.place) return false;
    const { format } = this;
    const files = await readDefinitions(this.place.workspace, format.folders);
    if (isDeepStrictEqual(files, this.files)) return false;
    if (!this.seat.trustWorkspace)
      await writeAsText(files, { ...this.place, format, inSandbox: this.inSandbox });
    this.files = files;
    return true;
  }

  private async load(controls: Controls): Promise<SlashCommand[]> {
    const { mask, sessions } = this.host;
    const short = (text = ''): string => mask.text(text).slice(0, MAX_DESCRIPTION_CODE_UNITS).toWellFormed();
    const commands = (await controls.loadCommands(this.seat.trustWorkspace))
      .filter(
        ({ name }) => commandIn(`/${name}`)?.name === name && !OWN_COMMANDS.some((own) => own.name === name),
      )
      .slice(0, MAX_COMMANDS)
      .map(({ name, description, argumentHint }) => ({
        name: short(name),
        description: short(description),
        argumentHint: short(argumentHint),
      }));
    // A full disk must not cost a prompt.
    await sessions.keepCommands(this.nativeSession, commands).catch(() => undefined);
    return commands;
  }
}
