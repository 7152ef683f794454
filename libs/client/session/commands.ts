import type { SessionState } from './state.js';
import type {
  ConversationModel,
  ConversationPolicy,
  PolicyMode,
  ThinkingLevel,
} from '../../contracts/index.js';
import { DecklogError } from '../../contracts/errors.js';
import {
  commandIn,
  OWN_COMMANDS,
  requireCommand,
  type SlashCommand,
} from '../../contracts/slash-commands.js';
import type { HttpApi } from '../http/http-api.js';

const MAX_COMPLETIONS = 20;

export interface Completion {
  /** It replaces what was typed, from `start` to the cursor. */
  text: string;
  start: number;
  hint: string;
}

/** What a person types that is more than text: commands, and the paths of files. */
export class Commands {
  private listed: Promise<SlashCommand[]> | undefined;

  constructor(
    private readonly http: HttpApi,
    private readonly conversation: string,
  ) {}

  /** Throws if the text starts with a command that the agent does not have. */
  async requireKnown(text: string): Promise<void> {
    const name = commandIn(text)?.name;
    // While the host is away the prompt waits, and is checked when its turn comes.
    const known = name && (await this.http.listCommands(this.conversation).catch(() => null));
    if (known) requireCommand(name, known);
  }

  /**
   * Does one of Decklog's own commands, and gives the words to show, or null for any other text. `claim` is called
   * before anything that needs control.
   */
  async runOwn(text: string, claim?: () => Promise<unknown>): Promise<string | null> {
    const { http, conversation: id } = this;
    const { name, argument = '' } = commandIn(text) ?? {};
    const own = OWN_COMMANDS.find((command) => command.name === name);
    if (!own) return null;
    if (argument && !own.argumentHint)
      throw new DecklogError(
        'invalid_input',
        `There is no /${name} that takes words after it.`,
        'To send it as text, put a space first.',
      );
    if (name === 'plan' && !['', 'on', 'off'].includes(argument))
      throw new DecklogError('invalid_input', 'Type /plan or /plan off, and then your prompt.');
    if (argument || name === 'compact' || name === 'plan') await claim?.();
    if (name === 'plan') return policyInWords(await http.switchPlanning(id, argument !== 'off'));
    if (name === 'compact') return http.compact(id).then(() => 'The context was compacted.');
    if (name === 'policy')
      return policyInWords(
        await (argument ? http.switchPolicy(id, argument as PolicyMode) : http.getPolicy(id)),
      );
    const choice = name === 'model' ? { model: argument } : { thinking: argument as ThinkingLevel };
    const model = await (argument ? http.switchModel(id, choice) : http.getModel(id));
    if (name === 'context') return contextInWords(model) ?? 'The context has not been measured yet.';
    const permitted = name === 'model' ? model.models : model.thinkingLevels;
    return `The model is ${modelInWords(model)}.${argument ? '' : ` The seat permits ${permitted.join(', ')}.`}`;
  }

  /** For the command or `@path` that ends at the cursor. `more` are commands of the caller's own. */
  async complete(beforeCursor: string, more: SlashCommand[] = []): Promise<Completion[]> {
    const { http, conversation } = this;
    const [mention, path = ''] = /(?<=^|\s)@([^\s"@]*)$/.exec(beforeCursor.slice(-1000)) ?? [];
    if (mention) {
      const start = beforeCursor.length - mention.length;
      const files = await http.findFiles(conversation, path);
      return files.map((file) => ({ text: /\s/.test(file) ? `@"${file}"` : `@${file}`, start, hint: '' }));
    }
    const typed = /^\/([^\s/]*)$/.exec(beforeCursor)?.[1]?.toLowerCase();
    // They are asked for once for each command that is typed.
    if (!typed) this.listed = undefined;
    if (typed === undefined) return [];
    const known = await (this.listed ??= http.listCommands(conversation).catch(() => []));
    const place = ({ name }: SlashCommand): number => name.toLowerCase().indexOf(typed);
    return [...known, ...OWN_COMMANDS, ...more]
      .filter((command) => place(command) >= 0)
      .sort(
        (one, other) =>
          place(one) - place(other) || Number(other.name === typed) - Number(one.name === typed),
      )
      .slice(0, MAX_COMPLETIONS)
      .map(({ name, argumentHint, description }) => ({
        text: `/${name}`,
        start: 0,
        hint: [argumentHint, description].filter(Boolean).join(' · '),
      }));
  }
}

export function policyInWords({ mode, modes, planning }: ConversationPolicy): string {
  return `The policy is ${mode}. The seat permits ${modes.join(', ')}.${planning ? ' Plan mode is on.' : ''}`;
}

export function modelInWords({ model, thinking }: ConversationModel): string {
  return thinking ? `${model}, thinking ${thinking}` : model;
}

export function percentFull({ context }: ConversationModel): number | null {
  return context && Math.round((100 * context.tokens) / context.window);
}

export function contextInWords(model: ConversationModel): string | null {
  if (!model.context) return null;
  const [tokens, window] = [model.context.tokens, model.context.window].map((count) =>
    count.toLocaleString('en'),
  );
  return `The context is ${percentFull(model)}% full: ${tokens} of ${window} tokens.`;
}

/** The model has no feed. It is worth asking for again when this changes. */
export function modelRevision({ transcript, conversationStatus }: SessionState): string {
  return `${transcript.messages.findLast(({ state }) => state !== 'streaming')?.id} ${conversationStatus?.state}`;
}
