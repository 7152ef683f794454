import { DecklogClient } from '../../libs/client/index.js';
import { inNewNamespace } from '../../test/support/eventstore.js';
import { DUMMY_KEY } from '../../test/support/harnesses.js';
import { ScriptedModel, stall, type Step } from '../../test/support/scripted-model.js';
import { ServerProcess } from '../../test/support/server-process.js';
import { Repository } from '../../test/worktrees/repository.js';
import { setTimeout as sleep } from 'node:timers/promises';
import { nodeFlagsOf, type Setting } from './setting.js';

export const MODEL_MS = 300;

export interface AgentSite extends AsyncDisposable {
  server: ServerProcess;
  model: ScriptedModel;
  client: DecklogClient;
  repository: Repository;
  /** Gives a prompt whose every answer takes the model's time. */
  prompt(...answers: Step[]): string;
}

/** A server with its default settings, real harnesses, a scripted model and a repository. */
export async function startAgentSite(setting: Setting): Promise<AgentSite> {
  const model = await ScriptedModel.start();
  const server = await ServerProcess.start({
    env: { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: model.url },
    eventStoreUrl: setting.eventStoreUrl && inNewNamespace(setting.eventStoreUrl),
    nodeFlags: nodeFlagsOf(setting),
  });
  const client = new DecklogClient({ url: server.url, token: server.adminToken });
  const thinking = stall({ wait: () => sleep(MODEL_MS) });
  return {
    server,
    model,
    client,
    repository: new Repository(server.workspace, { README: 'Hello\n' }),
    prompt: (...answers) => model.prompt(...answers.map((answer) => ({ ...thinking, ...answer }))),
    async [Symbol.asyncDispose]() {
      client.close();
      await server.dispose();
      await model.stop();
    },
  };
}
