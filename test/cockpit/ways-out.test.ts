import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { say } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('on a host that cannot prove a stop', () => {
  const stage = new Stage({ config: 'containment: none' });
  const browsers = new Browsers();

  it('offers an attestation, never calls it a proof, and resets a lost session', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    await (
      await session.send('Remember this')
    ).ended;
    const visitor = await browsers.signIn(owner, `/conversations/${id}`);
    await visitor.press('Continue here');
    await visitor.button('Continue here').waitFor({ state: 'detached' });
    await visitor.choose('More', 'Force-stop');
    await visitor.press('Force-stop');
    await visitor.sees('so it may still be running', visitor.labelled('Status'));
    await visitor.inspect('uncertain');

    await visitor.press('Attest that it has stopped');
    await visitor.labelled('How did you check?').fill('ps shows nothing');
    await visitor.press('Attest');
    await visitor.sees(`${owner.id} stated: "ps shows nothing"`);
    expect(await visitor.labelled('Messages').innerText()).not.toMatch(/Proof|The proof/);

    await visitor.sees('attested, and not proved');

    const { data } = stage.server;
    for (const name of readdirSync(data, { recursive: true, encoding: 'utf8' })) {
      if (name.endsWith('.jsonl')) rmSync(join(data, name), { force: true });
    }
    await visitor.send(stage.model.prompt(say('A fresh start.')), 'Resume and send');
    await visitor.sees('The agent’s own history is gone');
    await visitor.inspect('reset');
    await visitor.press('Reset and resume');
    await visitor.sees('The agent starts afresh.');
    await visitor.press('Send');
    await visitor.sees('A fresh start.');
  });
});
