import { LandingStage } from '../landing/landing-stage.js';
import { say, shell } from '../support/scripted-model.js';
import { DESKTOP, PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('landing in the cockpit', () => {
  const stage = new LandingStage();
  const browsers = new Browsers();

  it('hands a failed check to the agent, lands from a phone, traces the commit, and discards', async () => {
    const { id, session } = await stage.work('echo data.txt > needs.txt');
    session.close();
    const phone = await browsers.signIn(stage.owner, `/conversations/${id}/changes`, PHONE);
    await phone.press('Land…');
    await phone.inspect('land-dialog');
    await phone.press('Land');
    await phone.sees('cat: data.txt');
    await phone.inspect('land-failed');
    stage.model.on('cat: data.txt', shell('echo 1 > data.txt'), say('Mended.'));
    await phone.press('Hand it to the agent');
    await phone.sees('Mended.');
    await phone.sees('Idle');
    await phone.press('Changes');
    await phone.press('Land…');
    await phone.labelled('Message').fill('Add the data');
    await phone.press('Land');
    await phone.sees('Landed on main');
    await phone.sees('no worktree');
    await phone.inspect('landed');
    expect(stage.app.git('log', '-1', '--format=%s')).toBe('Add the data\n');

    const other = await stage.work('echo x > x.txt');
    const desk = await browsers.signIn(stage.admin, '/audit', DESKTOP);
    await desk.press('Trace a commit…');
    await desk.labelled('Its id').fill(stage.commitsOf(id)[0]);
    await desk.press('Trace');
    await desk.sees('Verified');
    await desk.sees('exit 1');
    await desk.inspect('commit');
    await phone.page.goto(phone.page.url().replace(id, other.id));
    await phone.press('Discard…');
    await phone.press('Discard');
    await phone.sees('no worktree');
    await phone.sees('x.txt');
  });
});
