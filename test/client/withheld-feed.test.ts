import { DecklogClient } from '../../libs/client/index.js';
import { LossyLink } from '../support/lossy-link.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';

const stage = new Stage();

it('takes away an item that went during an outage in which a secret was withheld', async () => {
  const { id, owner } = await stage.conversation('claude-code');
  await owner.updateConversation(id, { title: 'Use QZXKWVJ-PMGYTRB' });
  const { person, grant } = await stage.join(id);
  const link = await LossyLink.to(stage.server.url);
  const client = new DecklogClient({ url: link.url, token: person.token });
  const titles = [];
  client.subscribe('catalogue').subscribe(({ value }) => titles.push(value?.title ?? null));
  await until(() => titles.length > 0);

  link.sever();
  await stage.admin.audit.withhold('QZXKWVJ-PMGYTRB');
  await owner.revokeGrant(id, grant.id);
  link.mend();

  await until(() => titles.length > 1).finally(() => client.close());
  expect(titles).toEqual(['Use QZXKWVJ-PMGYTRB', null]);
});
