import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stage } from '../support/stage.js';
import { environmentOf } from '../terminal/command-line.js';
import { KEYS, pseudoTerminals } from '../terminal/pseudo-terminal.js';
import { PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

const stage = new Stage({ config: 'seats: {claude-code: {}}' });
const lastRequest = () => stage.model.requests.at(-1);
beforeAll(() => {
  const { workspace } = stage.server;
  mkdirSync(join(workspace, '.claude/commands'), { recursive: true });
  writeFileSync(
    join(workspace, '.claude/commands/audit.md'),
    '---\ndescription: Look for faults\n---\nAUDIT $ARGUMENTS',
  );
  writeFileSync(join(workspace, 'notes.txt'), 'Words');
});

describeInChromium('the cockpit on a phone', () => {
  const browsers = new Browsers();

  it('chooses and switches the model, completes commands and paths, and keeps an unknown one', async () => {
    const visitor = await browsers.signIn(await stage.person(), '', PHONE);
    const { page } = visitor;
    await visitor.openSidebar();
    await visitor.press('New conversation');
    await page.getByLabel('Model', { exact: true }).selectOption('claude-opus-5-5');
    await visitor.inspect('new-with-model');
    await visitor.press('Start');

    const prompt = page.getByRole('textbox', { name: 'Prompt' });
    await prompt.pressSequentially('/');
    await visitor.sees('Look for faults');
    await visitor.inspect('completions');
    await prompt.pressSequentially('aud');
    await page.getByRole('option', { name: '/audit' }).tap();
    await prompt.pressSequentially('@not');
    await page.getByRole('option', { name: '@notes.txt' }).waitFor();
    await prompt.press('Tab');
    await visitor.press('Send');
    await visitor.sees('Done.');
    expect(lastRequest()).toMatchObject({
      prompt: expect.stringContaining('AUDIT @notes.txt'),
      body: { model: 'claude-opus-5-5' },
    });
    await page.getByRole('progressbar', { name: 'Context used' }).waitFor();

    await visitor.choose('claude-opus-5-5', 'Thinking low');
    await visitor.sees('the thinking level to low');
    await prompt.fill('/model haiku');
    await visitor.press('Send');
    await visitor.sees('to claude-haiku-5-5');
    await prompt.fill('/nothing at all');
    await visitor.press('Send');
    await visitor.wasTold('There is no /nothing.');
    expect(await prompt.inputValue()).toBe('/nothing at all');
    await visitor.inspect('after-commands');
  });

  it('reloads, and adds a host', async () => {
    const visitor = await browsers.signIn(stage.admin, '/hosts', PHONE);
    const file = join(stage.server.data, 'decklog.yaml');
    writeFileSync(file, 'seats:\n  claude-code: {modle: a}');
    await visitor.press('Reload');
    await visitor.sees('is not a setting (line 2)');
    await visitor.inspect('reload-refused');
    writeFileSync(file, 'seats: {claude-code: {}, second: {harness: claude-code}}');
    await visitor.press('Reload');
    await visitor.sees('added the seat second');

    await visitor.press('Add a host');
    await visitor.page.getByLabel('Name').fill('build-box');
    await visitor.press('Add');
    await visitor.sees(/DECKLOG_URL='http:.*' DECKLOG_TOKEN=\S+ decklog host --name build-box/);
    await visitor.inspect('host-added');
  });
});

describe('attach', () => {
  const open = pseudoTerminals();

  it('completes commands and paths, and shows the model and its context', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    session.close();
    const terminal = open(environmentOf(stage, owner), ['attach', id, '--take-over']);
    await terminal.shows('you have control');
    terminal.type('/aud');
    await terminal.shows('Look for faults');
    terminal.type('\t');
    await terminal.shows('› /audit');
    terminal.type('@no');
    await terminal.shows('Tab @notes.txt');
    terminal.type('\t');
    await terminal.shows('› /audit @notes.txt');
    terminal.type(KEYS.enter);
    await terminal.shows('Done.');
    await terminal.shows(/claude-sonnet-5-5,\s+context\s+\d+%/);
    expect(lastRequest().prompt).toContain('AUDIT @notes.txt');
    terminal.type('/nothing at all', KEYS.enter);
    await terminal.shows('There is no /nothing.');
  });
});
