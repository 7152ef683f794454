import type { SlashCommand } from '../../../contracts/index.js';
import type { DefinitionFormat } from '../adapter.js';
import type { Controls } from '../driver.js';
import { asPrompt } from './prompts.js';

export const definitions: DefinitionFormat = {
  folders: ['.claude/commands', '.claude/skills', '.claude/agents'],
  harmlessKeys:
    `name description when_to_use argument-hint arguments disable-model-invocation user-invocable paths
    model context agent tools disallowedTools skills maxTurns color`.split(/\s+/),
  canReload: true,
  asPrompt,
};

/** Claude Code's own commands that only give the model a prompt. The others work its session or its settings. */
const PROMPTS = new Set(['init', 'code-review', 'simplify', 'verify']);
/** This one has inline shell. */
const TRUSTED_PROMPT = 'security-review';

const ASK = { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'ask' } };

/**
 * Claude Code runs what it takes to be harmless unasked, unless a rule or a hook says to ask. A rule for `Bash` also
 * fails a command's inline shell, so where that may run, a hook asks in its place.
 */
export function trustSettings(isTrusted: boolean, tools: string[]): object {
  if (!isTrusted)
    return { permissions: { ask: ['*'] }, disableAllHooks: true, disableSkillShellExecution: true };
  const hooks = [{ type: 'command', command: `echo '${JSON.stringify(ASK)}'` }];
  return {
    permissions: { ask: [...tools.filter((tool) => tool !== 'Bash'), 'mcp__*'] },
    hooks: { PreToolUse: [{ matcher: '*', hooks }] },
    disableAllHooks: false,
    enableAllProjectMcpServers: true,
  };
}

interface Reply {
  commands?: (SlashCommand & { builtin?: boolean; aliases?: string[] })[];
  totalTokens?: number;
  maxTokens?: number;
}

export function controlsOf(send: (request: { subtype: string }) => Promise<unknown>): Controls {
  const request = async (subtype: string, fields = {}): Promise<Reply> =>
    ((await send({ subtype, ...fields })) as Reply | undefined) ?? {};
  return {
    async loadCommands(isTrusted) {
      const { commands = [] } = await request('reload_plugins');
      return commands
        .filter(
          ({ name, builtin }) => !builtin || PROMPTS.has(name) || (isTrusted && name === TRUSTED_PROMPT),
        )
        .flatMap((command) => {
          // An alias gives way to a command of that name, which may be one that is left out here.
          const aliases = command.aliases?.filter((alias) => !commands.some(({ name }) => name === alias));
          return [command.name, ...(aliases ?? [])].map((name) => ({ ...command, name }));
        });
    },
    async switchModel(model, availableModels) {
      await request('apply_flag_settings', { settings: { availableModels } });
      await request('set_model', { model });
    },
    async switchThinking(level) {
      await request('set_max_thinking_tokens', { max_thinking_tokens: level === 'off' ? 0 : null });
      await request('apply_flag_settings', { settings: { effortLevel: level === 'off' ? null : level } });
    },
    async measureContext() {
      const { totalTokens, maxTokens } = await request('get_context_usage', { detail: 'summary' });
      return { tokens: totalTokens, window: maxTokens };
    },
  };
}
