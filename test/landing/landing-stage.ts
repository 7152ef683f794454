import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finishTurn } from '../e2e/scenes.js';
import { shell } from '../support/scripted-model.js';
import { Stage, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { decklog, environmentOf } from '../terminal/command-line.js';
import { Repository, worktreeOf } from '../worktrees/repository.js';

export const CHECK = 'sh check.sh';

/** A server with a repository whose check needs its set-up, and can be made to wait. */
export class LandingStage extends Stage {
  app: Repository;
  owner: Person;
  private readonly signals: string;

  constructor() {
    const signals = mkdtempSync(join(tmpdir(), 'decklog-signals-'));
    const main = {
      path: '../app',
      setup: 'echo ready > deps.log',
      checks: [CHECK],
      sandbox: { write: [signals] },
    };
    const closed = { path: '../app', landers: ['somebody-else'] };
    super({
      config: JSON.stringify({
        seats: { 'claude-code': { policy: 'auto' } },
        workspaces: { app: main, closed },
      }),
    });
    this.signals = signals;
    beforeAll(async () => {
      this.app = new Repository(join(this.server.workspace, '../app'), {
        '.gitignore': '*.log\n',
        'notes.txt': 'one\n',
        'check.sh': `set -e; cat deps.log; touch ${signals}/checking; while [ -e ${signals}/hold ]; do sleep 0.05; done
          for name in $(cat needs.txt 2>/dev/null); do cat $name; done`,
      });
      this.owner = await this.person();
    });
    afterAll(() => rmSync(signals, { recursive: true }));
  }

  async work(command: string, { workspace = 'app', title = undefined } = {}) {
    const order = { seat: 'claude-code', workspace, title, isolation: 'worktree' } as const;
    const { conversation: id } = await this.owner.createConversation(order);
    const session = await this.owner.attach(id);
    await session.takeOver();
    await finishTurn(session, this.model.prompt(shell(command)));
    return { id, session, folder: worktreeOf(this.server.data, id) };
  }

  run(args: string[], person = this.owner) {
    return decklog(environmentOf(this, person), args);
  }

  holdChecks() {
    const [hold, checking] = ['hold', 'checking'].map((name) => join(this.signals, name));
    writeFileSync(hold, '');
    rmSync(checking, { force: true });
    return { reached: () => until(() => existsSync(checking), 'the check'), release: () => rmSync(hold) };
  }

  /** The commits on main that have the conversation's trailer. */
  commitsOf(id: string): string[] {
    return this.app
      .git('rev-list', '--first-parent', `--grep=^Decklog-Conversation: ${id}`, 'main')
      .split('\n')
      .filter(Boolean);
  }
}
