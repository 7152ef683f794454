import { text } from 'node:stream/consumers';
import { brokenRule } from '../audit/independent-verifier.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { DESKTOP, PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

const SECRET = 'QZXKWVJ-PMGYTRB';

describeInChromium('audit in the cockpit', () => {
  const stage = new Stage({ flags: ['--allow-erasure'] });
  const browsers = new Browsers();
  let owner;

  async function download(visitor, link) {
    const started = visitor.page.waitForEvent('download');
    await visitor.page.getByRole('link', { name: link }).click();
    return text(await (await started).createReadStream());
  }

  beforeAll(async () => {
    const { session, ...made } = await stage.conversation('claude-code');
    owner = made.owner;
    const sent = await session.send(stage.model.prompt(shell(`touch '<b>' ${SECRET}`), say('It is made.')));
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    await sent.ended;
  });

  it('finds who approved a command, and slides back to before that', async () => {
    const visitor = await browsers.signIn(stage.admin, '/audit', DESKTOP);
    await visitor.page.getByRole('button', { name: /touch '<b>'/ }).click();
    await visitor.sees('Prompted by');
    await visitor.inspect('audit');
    await visitor.page.getByRole('link', { name: 'Only this conversation' }).click();
    await visitor.sees('in claude-code in main');
    expect(await visitor.labelled('Conversation').inputValue()).toMatch(/^conversation-/);
    await visitor.labelled('Action').selectOption('approved');
    await visitor.labelled('From').fill('2020-01-01');
    const [, row, end] = (await download(visitor, 'CSV')).split('\r\n');
    expect([row, end]).toEqual([expect.stringContaining(`"${owner.id}","approved"`), '']);

    await visitor.page.getByRole('button', { name: /touch '<b>'/ }).click();
    await visitor.page.getByRole('link', { name: 'Replay' }).click();
    await visitor.press('Earlier');
    await visitor.sees('Awaiting approval');
    await visitor.inspect('replay');
    await visitor.labelled('Revision').press('End');
    await visitor.sees('It is made.');
    await visitor.labelled('Revision').fill('0');
    await visitor.sees('reserved');
    const { publicKey } = await stage.admin.audit.getKey();
    await visitor.sees(`decklog audit verify FILE --key ${publicKey}`);
    expect(brokenRule(await download(visitor, 'Export'), publicKey)).toBeNull();
  });

  it('withholds a secret, lifts that, and verifies the log, on a phone', async () => {
    const visitor = await browsers.signIn(stage.admin, '/audit', PHONE);
    await visitor.press('Withheld secrets');
    await visitor.press('Withhold');
    await visitor.labelled('Secret').fill(SECRET);
    await visitor.labelled('Reason').fill('Pasted by mistake');
    await visitor.inspect('withhold');
    await visitor.press('Withhold');
    await visitor.button('Lift').waitFor();
    await visitor.page.getByText(/It matched [1-9]\d* places/).waitFor();
    await visitor.page.goBack();
    await visitor.page.getByRole('button', { name: "touch '<b>' [withheld]" }).click();
    await visitor.inspect('audit');
    await visitor.page.getByRole('link', { name: 'Replay' }).click();
    await visitor.sees('Messages, newest first');
    await visitor.inspect('replay');
    expect(await visitor.page.content()).not.toContain(SECRET);

    await visitor.go('/audit/withheld');
    await visitor.press('Lift');
    await visitor.press('Lift');
    await visitor.sees('Nothing is withheld');
    await visitor.page.getByRole('main').getByRole('link', { name: 'Audit' }).click();
    await visitor.press('Verify the log');
    await visitor.sees('Finished');
  });

  it('erases a conversation from a phone, and the screen of whoever watches it drops it', async () => {
    const { id, owner: watcher, session } = await stage.conversation('claude-code');
    await (
      await session.send(stage.model.prompt(say('Words that must go.')))
    ).ended;
    const watching = await browsers.signIn(watcher, `/conversations/${id}`);
    await watching.sees('Words that must go.');

    const visitor = await browsers.signIn(stage.admin, '/audit', PHONE);
    await visitor.inspect('audit-with-erasures');
    await visitor.press('Erasures');
    await visitor.press('Erase');
    await visitor.labelled('Id').fill(watching.page.url());
    await visitor.press('See what would go');
    await visitor.sees('the work under way, which is ended at once');
    await visitor.labelled('Reason').fill('A legal demand');
    await visitor.inspect('erasure-plan');
    await visitor.press('Erase for good');
    await visitor.sees(/^Erased$/);
    await visitor.page.getByText('Certificate').click();
    await visitor.sees(`conversation-${id} had`);
    await visitor.inspect('erasures');

    await watching.sees('An admin has erased the conversation for good.');
    await until(async () => !(await watching.page.content()).includes('claude-code in main'));
    await watching.inspect('erased-conversation');
  });
});
