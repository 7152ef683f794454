import { hold, say, shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { CommandRun, environmentOf } from './command-line.js';
import { KEYS, pseudoTerminals } from './pseudo-terminal.js';

const { enter, ctrlC, up } = KEYS;
const stage = new Stage();
const open = pseudoTerminals();

async function attached() {
  const { id, owner, session } = await stage.conversation('claude-code');
  const watcher = await owner.attach(id);
  session.close();
  await watcher.until(({ connections }) => connections.some(({ state }) => state === 'disconnected'));
  const terminal = open(environmentOf(stage, owner), ['attach', id]);
  await terminal.shows('Idle · you have control');
  return { id, owner, terminal, watcher };
}

afterEach(() => void process.kill(stage.server.pid, 'SIGCONT'));

describe('decklog send', () => {
  it('prints the answer after its sender approves elsewhere, and after a withholding', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const run = new CommandRun(environmentOf(stage, owner), [
      'send',
      id,
      stage.model.prompt(shell('touch made'), say('Made.')),
    ]);
    await until(() => run.stderr.includes('Waiting for an approval'));
    const { binding } = await session.until((state) => state.approvals.length > 0 && state);
    const cockpit = await owner.attach(id, { connection: binding.controllerConnection });
    await stage.admin.audit.withhold('some-other-secret');
    await cockpit.approve(cockpit.state.approvals[0]);

    expect(await run.ended).toMatchObject({ code: 0, stdout: 'Made.\n' });
  });

  it('learns of a turn that ended while a withholding made it load the conversation anew', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const pause = hold();
    const run = new CommandRun(environmentOf(stage, owner), [
      'send',
      id,
      stage.model.prompt(say('Half', pause, ' more.')),
    ]);
    await pause.reached;
    run.child.kill('SIGSTOP');
    await stage.admin.audit.withhold('yet-another-secret');
    pause.release();
    await session.until(
      ({ queue, status }) =>
        status === 'live' && said(session, 'assistant')[0] === 'Half more.' && queue.length === 0,
    );
    run.child.kill('SIGCONT');

    expect(await run.ended).toMatchObject({ code: 0, stdout: 'Half more.\n' });
  });
});

describe('decklog attach', () => {
  it('keeps the line through the history and a move of control, and prints what is unsent on leaving', async () => {
    const { id, owner, terminal, watcher } = await attached();
    terminal.type('earlier', enter, 'half a thought', up, enter);
    await terminal.shows(/(› earlier\n\nDone\.\n\n){2}─ Idle.*\n› half a thought$/);
    await owner.attach(id, { connection: watcher.state.binding.controllerConnection });
    await terminal.shows(/you have control elsewhere.*\n› half a thought$/);
    terminal.type(ctrlC, '/takeover', enter);
    await terminal.shows('you have control ·');

    process.kill(stage.server.pid, 'SIGSTOP');
    terminal.type('on its way', enter, '/quit', enter, 'never sent');
    await terminal.shows('sending: on its way');
    expect(await terminal.exitCode()).toBe(0);
    expect(terminal.text).toMatch(/may not have been sent:\non its way\n\nThis was not sent:\nnever sent\n/);
  });

  it('sends neither a cancelled prompt nor the reason of a denial that answers nothing', async () => {
    const { terminal, watcher } = await attached();
    terminal.type(stage.model.prompt(say('Busy', hold())), enter, 'wanted', enter, 'unwanted', enter);
    await terminal.shows(/Busy[^]*queued: unwanted/);
    terminal.type('/cancel', enter, '/deny not that', enter);
    await terminal.shows('so it was ignored');
    terminal.type(ctrlC);
    await terminal.shows(/1 prompt came back[^]*Idle/);
    terminal.type('/discard that idea', enter, '/again', enter);
    await terminal.shows(/There is no \/discard that takes words[^]*› wanted\n\nDone\.\n\n─ Idle/);
    expect(said(watcher, 'user').slice(1)).toEqual(['wanted']);
  });

  it('erases a withheld secret from the screen and the scrollback, and nothing for one that is not there', async () => {
    const { terminal } = await attached();
    const many = Array.from({ length: 40 }, (_, line) => `row ${line}\n`).join('');
    terminal.type(stage.model.prompt(say(`It is QZXKWVJ-PMGYTRB\n${many}End.`)), enter, 'typing on');
    await terminal.shows(/End\.\n\n─ Idle/);

    await stage.admin.audit.withhold('not-on-this-screen');
    terminal.type(enter);
    await terminal.shows(/› typing on\n\nDone\./);
    expect([terminal.count('QZXKWVJ'), terminal.count('erased')]).toEqual([1, 0]);

    terminal.type('and on');
    await stage.admin.audit.withhold('QZXKWVJ-PMGYTRB');
    await terminal.shows(/were erased[^]*It is \[withheld\][^]*─ Idle.*\n› and on$/);
    expect(terminal.text).not.toContain('QZXKWVJ');
  });
});
