import { ContextUse, type SlashCommand, type ThinkingLevel } from '../../../contracts/index.js';
import type { DefinitionFormat } from '../adapter.js';
import type { Controls } from '../driver.js';
import { partsOf } from './providers.js';

export const definitions: DefinitionFormat = {
  folders: ['.pi/prompts'],
  harmlessKeys: ['description', 'argument-hint'],
  // It would also read its settings and extensions again, from a folder that the agent can write.
  canReload: false,
};

/** These are only text to pi, which reads them in the workspace, beside the files that they name. */
export const SKILL_FOLDERS = ['.pi/skills', '.agents/skills'];

interface Reply {
  commands?: { name: string; description?: string; argumentHint?: string; sourceInfo?: { path?: string } }[];
  contextUsage?: { tokens: number | null; contextWindow: number };
}

export class PiControls implements Controls {
  /** After a compaction pi has no count of its own until the model next answers. */
  tokensAfterCompaction: number | undefined;

  constructor(
    private readonly send: (type: string, fields?: object) => Promise<unknown>,
    /** The one that the harness is set to. */
    public model: string,
  ) {}

  async loadCommands(): Promise<SlashCommand[]> {
    const { commands = [] } = await this.request('get_commands');
    // Those of its built-in extensions work its logins and settings.
    return commands
      .filter(({ sourceInfo }) => sourceInfo?.path?.startsWith('/'))
      .map(({ name, description = '', argumentHint = '' }) => ({ name, description, argumentHint }));
  }

  async switchModel(model: string): Promise<void> {
    const { provider, id: modelId } = partsOf(model);
    await this.request('set_model', { provider, modelId });
    this.model = model;
  }

  async switchThinking(level: ThinkingLevel): Promise<void> {
    await this.request('set_thinking_level', { level });
  }

  async measureContext(): Promise<Partial<ContextUse>> {
    const { contextUsage } = await this.request('get_session_stats');
    return {
      tokens: contextUsage?.tokens ?? this.tokensAfterCompaction,
      window: contextUsage?.contextWindow,
    };
  }

  private async request(type: string, fields?: object): Promise<Reply> {
    return ((await this.send(type, fields)) as Reply | undefined) ?? {};
  }
}
