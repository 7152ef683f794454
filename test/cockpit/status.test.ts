import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fail, hold, say, shell, stall } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { DESKTOP, PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('what a conversation says of itself', () => {
  const policy = { deny: ['rm *'] };
  const stage = new Stage({
    config: JSON.stringify({ seats: { pi: { policy }, 'claude-code': { policy } } }),
  });
  const browsers = new Browsers();

  // Claude Code retries a 401 for minutes.
  it.each([
    ['pi', DESKTOP, 401, "refused the seat's key. Whoever runs the agent's host must replace it."],
    ['claude-code', PHONE, 400, 'refused the request'],
  ])(
    'tells each way in which work on %s goes wrong, also after a reload',
    async (seat, device, status, reason) => {
      const { model, server } = stage;
      const { id, owner, session } = await stage.conversation(seat);
      const { person, session: other } = await stage.join(id);
      session.close();
      await other.until(({ connections }) => connections.some(({ state }) => state === 'disconnected'));

      // Control was left with a connection that has closed, so it comes here unasked.
      const visitor = await browsers.signIn(owner, `/conversations/${id}`, device);
      const { page } = visitor;
      const [head, bar, messages] = [
        page.locator('.screen-head'),
        visitor.labelled('Status'),
        visitor.labelled('Messages'),
      ];
      await visitor.sees('Idle', head);
      expect(await visitor.button('Continue here').count()).toBe(0);

      const prompt = model.prompt(fail(529, 2), fail(status));
      await visitor.send(prompt);
      await visitor.sees(/Retry \d of \d+/, messages);
      await visitor.sees('overloaded', bar);
      await visitor.inspect('retrying');
      await visitor.sees('Failed', head);
      await visitor.sees(reason, bar);
      expect(await messages.getByText('The model failed').count()).toBe(1);
      expect(await messages.innerText()).not.toContain('{');
      await visitor.inspect('failed');
      model.on(prompt, say('At last.'));
      await visitor.press('Try again');
      await visitor.sees('At last.');
      await bar.waitFor({ state: 'detached' });
      if (device === DESKTOP) await visitor.composer.and(page.locator(':focus')).waitFor();

      const hang = hold();
      await visitor.send(model.prompt(stall(hang), say('This is the first half of a long answer', hold())));
      await visitor.sees(/^Nothing from the model for \d+ s$/);
      await visitor.inspect('hanging');
      hang.release();
      await visitor.sees('This is the first half');
      await visitor.press('Interrupt');
      await visitor.sees(`${owner.id} interrupted the turn.`, bar);

      const begun = join(server.workspace, `${seat}-begun`);
      const commands = [
        'rm notes',
        'touch denied',
        'exit 3',
        'touch /usr/blocked',
        `touch ${seat}-begun; sleep 600`,
      ];
      await visitor.send(model.prompt(...commands.map((command) => shell(command))));
      for (const command of commands.slice(1)) {
        await visitor.sees(command, visitor.labelled('What will run'));
        await visitor.sees('Needs you', head);
        if (command === 'exit 3') await visitor.inspect('asking');
        await visitor.press(command === 'touch denied' ? 'Deny' : 'Allow once');
      }
      await until(() => existsSync(begun));
      await visitor.choose('More', 'Force-stop');
      await visitor.press('Force-stop');
      await visitor.sees(`${owner.id} force-stopped the agent.`, bar);
      await visitor.inspect('force-stopped');
      await visitor.press('Resume');
      await visitor.sees('Idle', head);

      await visitor.send(model.prompt(shell('touch never')));
      await visitor.sees('touch never', visitor.labelled('What will run'));
      await other.takeOver();
      await other.interrupt();

      await page.setViewportSize({ width: device.viewport.width, height: 2000 });
      await page.reload();
      for (const line of [
        'was tried again 2 times',
        reason,
        'This answer was cut off.',
        `${owner.id} interrupted the turn.`,
        `${owner.id} force-stopped the agent.`,
        'Cut off, and perhaps partly done',
        `${person.id} took control from ${owner.id}.`,
        `${person.id} interrupted the turn.`,
      ])
        await visitor.sees(line, messages);
      expect((await page.locator('.tool-state').allInnerTexts()).map((text) => text.trim())).toEqual([
        'Denied by the policy (deny: rm *)',
        `Denied by ${owner.id}`,
        'Failed',
        'Blocked by the sandbox',
        'Cut off',
        'Never started',
      ]);
      await visitor.press('The proof');
      await visitor.sees(/^sleep \(pid \d+\): gone at/);
      await visitor.inspect('history');
    },
    180_000,
  );

  it('says which limit of spending was reached, and goes on once it is raised', async () => {
    const place = { seat: 'claude-code', workspace: 'main' };
    const { conversation: id } = await stage.admin.createConversation({ ...place, budget: 0.001 });
    const prompt = stage.model.prompt(shell('ls'), say('Paid for.'));
    await stage.admin.sendPrompt(id, { text: prompt }, { wait: 60 });
    const visitor = await browsers.signIn(stage.admin, `/conversations/${id}`, PHONE);
    const save = async (field: string, dollars: string) => {
      await visitor.labelled(`${field}, in dollars`).fill(dollars);
      await visitor.inspect(field);
      await visitor.press('Save');
    };
    await visitor.sees('The budget is spent', visitor.labelled('Status'));
    await visitor.sees('The agent confirmed that its turn is over', visitor.labelled('Messages'));
    await visitor.inspect('spent');
    await visitor.press('Raise the budget');
    await save('Budget', '$2.50');
    await visitor.press('Try again');
    await visitor.sees('Done.', visitor.labelled('Messages'));

    await visitor.go('/usage');
    await visitor.press('Set daily caps');
    await save('Each person', '0.001');
    await visitor.sees('Whoever has no cap of their own', visitor.labelled('Daily caps'));
    await visitor.inspect('caps');
    expect(await stage.admin.sendPrompt(id, { text: 'More' }, { wait: 60 })).toMatchObject({
      reasonCode: 'person-cap-reached',
    });
  });
});
