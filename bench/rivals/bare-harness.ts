import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ADAPTERS } from '../../libs/agent-host/harnesses/adapters.js';
import type { Harness } from '../../libs/contracts/index.js';
import { scrubbedEnv } from '../../test/support/harnesses.js';
import type { AgentSite } from '../support/agent-site.js';

/** Times from the prompt, in milliseconds. */
export interface TurnTimes {
  firstText: number;
  end: number;
}

const PROTOCOLS = {
  'claude-code': {
    args: '--print --input-format stream-json --output-format stream-json --verbose --include-partial-messages --allowedTools Bash',
    prompt: (content: string) => ({ type: 'user', message: { role: 'user', content } }),
    end: '"type":"result"',
  },
  pi: {
    args: '--mode rpc --offline',
    prompt: (message: string) => ({ type: 'prompt', message }),
    end: '"type":"agent_settled"',
  },
};

/** The pinned harness by itself: no sandbox, no gate and no log. */
export async function startBareHarness(
  harness: Harness,
  model: string,
  site: Pick<AgentSite, 'server' | 'model' | 'repository'>,
): Promise<Disposable & { turn(prompt: string): Promise<TurnTimes> }> {
  const protocol = PROTOCOLS[harness];
  const home = mkdtempSync(join(site.server.home, 'bare-'));
  mkdirSync(join(home, '.pi/agent'), { recursive: true });
  writeFileSync(
    join(home, '.pi/agent/models.json'),
    JSON.stringify({ providers: { anthropic: { baseUrl: site.model.url } } }),
  );
  const { command, args } = await ADAPTERS[harness].findEngine(undefined, process.env);
  const child = spawn(command, [...args, ...protocol.args.split(' '), '--model', model], {
    cwd: site.repository.path,
    env: {
      ...scrubbedEnv(site.model.url, home),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      PI_TELEMETRY: '0',
    },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const heard = new EventEmitter();
  createInterface(child.stdout).on('line', (line) => {
    if (line.includes('"text_delta"')) heard.emit('text');
    if (line.includes(protocol.end)) heard.emit('end');
  });
  return {
    async turn(prompt) {
      const began = performance.now();
      let firstText = NaN;
      heard.once('text', () => (firstText = performance.now() - began));
      child.stdin.write(`${JSON.stringify(protocol.prompt(prompt))}\n`);
      await once(heard, 'end');
      return { firstText, end: performance.now() - began };
    },
    [Symbol.dispose]: () => void child.kill('SIGKILL'),
  };
}
