import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fail, hold, say, shell, think } from '../support/scripted-model.js';
import { FAR_FUTURE, said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { CommandRun, environmentOf } from './command-line.js';
import { KEYS, pseudoTerminals } from './pseudo-terminal.js';

const { enter, ctrlC, ctrlD, left, up } = KEYS;

describe('decklog attach', () => {
  const stage = new Stage();
  const open = pseudoTerminals();
  const exists = (file: string) => existsSync(join(stage.server.workspace, file));

  async function attached(title?: string) {
    const owner = await stage.person();
    const { conversation: id } = await owner.createConversation({
      seat: 'claude-code',
      workspace: 'main',
      title,
    });
    const env = environmentOf(stage, owner);
    const terminal = open(env, ['attach', id.slice(0, 6)]);
    await terminal.shows('Idle · you have control');
    return { id, owner, env, terminal, watcher: await owner.attach(id) };
  }

  it('streams while a line is typed, queues it, takes a paste whole, and restores the terminal', async () => {
    const { terminal, watcher, env, id } = await attached();
    const [first, second] = [hold(), hold()];
    const many = Array.from({ length: 40 }, (_, line) => `row ${line};\n`).join('');
    const prompt = stage.model.prompt(
      think('Pondering.'),
      say('One ', first, `two.\n${many}Three`, second, ' four.'),
    );

    terminal.type(prompt, enter);
    await terminal.shows(/┊ Pondering\.\n\nOne\n/);
    expect(terminal.raw).toContain('\x1b[2m┊ Pondering.');
    terminal.type('and 日本 tet', left);
    first.release();
    await terminal.shows('Three');
    terminal.type('x');
    await terminal.shows(/Three\n\n─ Working.*\n› and 日本 text$/);
    terminal.type(enter);
    await terminal.shows('queued: and 日本 text');
    second.release();
    await terminal.shows(`One two.\n${many}Three four.\n\n› and 日本 text\n\nDone.\n\n─ Idle`);
    expect([terminal.count('One'), terminal.count('─ ')]).toEqual([1, 1]);

    terminal.paste('first\n\tsecond\n');
    terminal.type('third', enter);
    await watcher.until(({ queue }) => said(watcher, 'user').length === 3 && queue.length === 0);
    expect(said(watcher, 'user')[2]).toBe('first\n\tsecond\nthird');

    await terminal.shows(/third\n\nDone.\n\n─ Idle/);
    terminal.type(ctrlC);
    expect(await terminal.exitCode()).toBe(0);
    expect(terminal.text).toMatch(/Done\.\n\[modes restored\]$/);
    expect(terminal.emulator.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });

    const plain = open({ ...env, NO_COLOR: '1' }, ['attach', id]);
    await plain.shows(/Three four\.[^]*you have control/);
    expect(plain.raw).toContain('┊ Pondering.');
    // eslint-disable-next-line no-control-regex
    expect(plain.raw).not.toMatch(/\x1b\[[\d;]*m/);

    const piped = new CommandRun(env, ['attach', id]);
    await until(() => piped.stdout.includes('third'));
    piped.child.kill('SIGTERM');
    expect(await piped.ended).toMatchObject({ code: 0, stdout: expect.not.stringContaining('\x1b') });
  });

  it('shows an approval exactly, and takes only an answer that was typed after it', async () => {
    const { terminal, watcher } = await attached();
    const pause = hold();
    const steps = [shell('touch allowed # \u202egnp\u200b\ntrue'), shell('touch denied'), say('Over.')];
    terminal.type(stage.model.prompt(say('Wait', pause), ...steps), enter);
    await terminal.shows('Wait');
    terminal.type('y');
    await terminal.shows(/› y$/);
    pause.release();
    await terminal.shows('Allow Bash?');
    expect(terminal.text).toContain('│ command:\n│   touch allowed # ⟨U+202E⟩gnp⟨U+200B⟩\n│   true\n');
    expect(terminal.raw).not.toContain('\u202e');

    terminal.type(enter);
    terminal.paste('y');
    terminal.type(enter);
    await until(() => terminal.count('so it was ignored') === 2);
    expect([watcher.state.approvals.length, exists('allowed')]).toEqual([1, false]);

    // The second answer comes before the second card, and must not count for it.
    terminal.type('y', enter, 'y', enter);
    await terminal.shows(/command: touch denied[^]*Allow Bash\?/);
    terminal.type('/deny not that file', enter);
    await terminal.shows(/› not that file\n\nDone\./);
    expect(terminal.text).toMatch(/● Bash touch denied\n {2}! Never started/);
    expect(said(watcher, 'user')).not.toContain('y');
    expect(said(watcher, 'assistant')).not.toContain('Over.');
    expect([exists('allowed'), exists('denied')]).toEqual([true, false]);
  });

  it('neutralises escapes in titles, filenames and output, also when split across deltas', async () => {
    const { terminal, watcher } = await attached('Ti\x1b]0;owned\x07tle');
    const [first, second] = [hold(), hold()];
    await watcher.takeOver();
    const file = { filename: 'no\x1b[41mte.txt', mimeType: 'text/plain', bytes: Buffer.from('x') };
    const speech = say('safe\x1b', first, '[2Jer \x1b]0;ow', second, 'ned\x07\x9b41m\rend');
    await watcher.send(stage.model.prompt(speech), { attachments: [await watcher.upload(file)] });
    await terminal.shows('safe');
    first.release();
    await terminal.shows('safeer');
    second.release();
    await terminal.shows(/end\n\n─ Idle/);

    expect(terminal.text).toMatch(/^Title\n[^]*\+ note\.txt/);
    for (const escape of ['\x1b]', '\x07', '\x9b', '\x1b[2J', '\x1b[41m', '\rend'])
      expect(terminal.raw).not.toContain(escape);
  });

  it('shows retries in the footer, says what failed, tries again, and stays through a change of role', async () => {
    const { id, owner, terminal } = await attached();
    const { person } = await stage.join(id, ['observe']);
    const viewer = open(environmentOf(stage, person), ['attach', id]);
    const prompt = stage.model.prompt(fail(401, 2), fail(400));
    terminal.type(prompt, enter);
    await terminal.shows(/─ Working.*\n.*Retry \d of .*refused the seat's key/);
    await terminal.shows(/─ Failed.*\n.*refused the request[^]*Try again: \/again/);
    expect([terminal.count('Retry 2 of'), terminal.count('Retry 1'), terminal.count('{')]).toEqual([1, 0, 0]);
    stage.model.on(prompt, say('At last.'));
    terminal.type('/again', enter);
    await terminal.shows(/At last\.\n\n─ Idle/);

    // The agent has acted on this prompt, so it is not given the same one twice.
    terminal.type(stage.model.prompt(shell('ls'), fail(400)), enter);
    await terminal.shows(/● Bash ls[^]*─ Failed/);
    terminal.type('/again', enter);
    await terminal.shows(/› Go on from where you stopped\.[^]*─ (Idle|Failed)/);

    await viewer.shows(`${owner.id} took control.`);
    const capabilities = ['observe', 'take-control'];
    await stage.admin.createGrant(id, { actor: person.id, capabilities, expiresAt: FAR_FUTURE });
    await viewer.shows(/Your access has changed[^]*\/takeover/);
  });

  it('leaves control with another until told, interrupts on Ctrl-C, and outlasts a restart', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const { person } = await stage.join(id);
    const terminal = open(environmentOf(stage, person), ['attach', id]);
    await terminal.shows(`${owner.id} has control`);
    const prompt = stage.model.prompt(say('Endless', hold()));
    terminal.type(prompt, enter);
    await terminal.shows('Take it with /takeover.');
    expect(session.state.binding?.controllerConnection).toBe(session.state.connection);

    terminal.type('/takeover', enter, up, up, enter, 'later', enter);
    await terminal.shows(/Endless[^]*queued: later/);
    terminal.type(ctrlC);
    await terminal.shows(/This answer was cut off[^]*interrupted the turn\.[^]*1 prompt .*\/again[^]*Idle/);
    terminal.type('/again', enter);
    await terminal.shows(/› later\n\nDone\.\n\n─ Idle/);

    terminal.type('half a li');
    await stage.server.stop();
    await terminal.shows('Reconnecting');
    await stage.server.restart();
    await terminal.shows(/Stopped because the server was shut down\. Proof[^]*─ Stopped/);
    terminal.type('ne', enter);
    await terminal.shows(/› half a line\n\nDone\.\n\n─ Idle/);
    expect([terminal.count('Endless'), stage.model.deliveries(prompt)]).toEqual([1, 1]);

    terminal.type('parting words', enter, ctrlD);
    expect(await terminal.exitCode()).toBe(0);
    await session.until(() => said(session, 'user').at(-1) === 'parting words');
  });
});
