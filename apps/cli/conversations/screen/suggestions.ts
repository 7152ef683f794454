import type { Completion, Session } from '../../../../libs/client/index.js';
import { SCREEN_COMMANDS } from './actions.js';
import type { Composer } from './composer.js';
import type { Line } from './terminal.js';

const ROWS = 6;

/** What the command or path at the cursor could become. */
export class Suggestions {
  private typed = '';
  private found: Completion[] = [];
  private finding: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly session: Session,
    private readonly composer: Composer,
    private readonly onChange: () => void,
  ) {}

  lines(): Line[] {
    this.follow();
    return this.found.slice(0, ROWS).map(({ text, hint }, index) => ({
      text: `${text}  ${hint}`,
      mark: index === 0 ? 'Tab ' : '    ',
      style: index === 0 ? 'cyan' : 'dim',
      brief: true,
    }));
  }

  async accept(): Promise<void> {
    this.follow();
    const { typed } = this;
    await this.finding;
    const [first] = this.found;
    if (first && typed === this.composer.beforeCursor) this.composer.replace(first.start, `${first.text} `);
    this.onChange();
  }

  private follow(): void {
    const typed = this.composer.beforeCursor;
    if (typed === this.typed) return;
    this.typed = typed;
    this.finding = this.session.commands
      .complete(typed, SCREEN_COMMANDS)
      .catch(() => [])
      .then((found) => {
        if (typed !== this.typed || found.length + this.found.length === 0) return;
        this.found = found;
        this.onChange();
      });
  }
}
