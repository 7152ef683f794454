import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { validatedClient } from '../support/validated-client.js';
import { LossyLink } from '../support/lossy-link.js';
import { expectRefusal, textFile } from './scenes.js';
import { configWithStandIn } from './stand-in/seats.js';

const stage = new Stage({ config: configWithStandIn() });

const textsOf = ({ drafts }) => drafts.map(({ text }) => text);

async function follow(person, projection) {
  const link = await LossyLink.to(stage.server.url);
  const client = validatedClient({ url: link.url, token: person.token });
  const changes = [];
  client.subscribe(projection).subscribe((change) => changes.push(change));
  return { link, changes };
}

describe('drafts', () => {
  it('follow their author from device to device, and a stale revision overwrites nothing', async () => {
    const { id, owner, session: laptop } = await stage.conversation('stand-in');
    const first = await laptop.createDraft('one');
    const phone = await owner.attach(id);
    const second = await phone.updateDraft(phone.state.drafts[0], 'two');
    expect(second).toMatchObject({ id: first.id, revision: first.revision + 1 });

    for (const stale of [
      () => laptop.updateDraft(first, 'three'),
      () => laptop.discardDraft(first),
      () => laptop.sendDraft(first),
    ])
      await expectRefusal(stale(), 'stale-revision');
    expect(laptop.state.drafts).toEqual([second]);
    await laptop.discardDraft(second);
    await phone.until(({ drafts }) => drafts.length === 0);
    await expectRefusal(phone.updateDraft(second, 'four'), 'draft-not-found');
  });

  it("are listed by cursors that are their author's alone, and expire with a change", async () => {
    const { id, session } = await stage.conversation('stand-in');
    for (const text of 'abcde') await session.createDraft(text);
    await session.upload(textFile('unsent.txt', 'unsent'));
    const list = (by, cursor) => by.request({ operation: 'list-drafts', cursor, limit: 2 });

    const pages = [];
    do pages.push((await list(session, pages.at(-1)?.nextCursor ?? null)).records[0]);
    while (pages.at(-1).nextCursor);
    expect(pages.map(textsOf)).toEqual([['a', 'b'], ['c', 'd'], ['e']]);
    expect(pages.flatMap(({ uploads }) => uploads)).toMatchObject([{ filename: 'unsent.txt' }]);

    const { session: other } = await stage.join(id);
    expect((await list(other, null)).records).toMatchObject([{ drafts: [], uploads: [] }]);
    await expectRefusal(list(other, pages[0].nextCursor), 'cursor-foreign');
    await expectRefusal(list(session, 'nonsense'), 'cursor-invalid');
    await session.createDraft('f');
    await expectRefusal(list(session, pages[0].nextCursor), 'cursor-expired');
  });
});

describe('a live projection', () => {
  it('of drafts resumes with what changed during a cut, and nothing else', async () => {
    const { id, owner, session } = await stage.conversation('stand-in');
    const { conversation: quiet } = await owner.createConversation({ seat: 'stand-in', workspace: 'main' });
    await (await owner.attach(quiet)).createDraft('unchanged');
    const draft = await session.createDraft('before');
    const { link, changes } = await follow(owner, 'drafts');
    const seen = () => changes.map(({ id, value }) => [id, ...textsOf(value)]);
    await until(() => seen().some(([, text]) => text === 'before'));
    expect(seen()).toEqual([
      [quiet, 'unchanged'],
      [id, 'before'],
    ]);

    await (await stage.join(id)).session.createDraft("another's");
    link.lose('to-client');
    await session.updateDraft(draft, 'during');
    link.cut();
    await until(() => changes.length > 2);
    await session.createDraft('after');
    await until(() => changes.length > 3);
    expect(seen().slice(2)).toEqual([
      [id, 'during'],
      [id, 'during', 'after'],
    ]);
  });

  it('of the catalogue follows grants, stops and titles, across a cut and a restart', async () => {
    const { id, owner, session } = await stage.conversation('stand-in');
    const { person, grant } = await stage.join(id, ['observe']);
    const { link, changes } = await follow(person, 'catalogue');
    const shows = (matches) =>
      until(() => changes.length > 0 && matches(changes.at(-1).value), matches.toString());
    await shows((item) => item.availability === 'available');

    link.lose('to-client');
    await session.forceStop();
    link.cut();
    await shows((item) => item.availability === 'offline');

    await stage.server.restart();
    await owner.updateConversation(id, { title: 'Renamed' });
    await shows((item) => item.title === 'Renamed');
    await owner.revokeGrant(id, grant.id);
    await shows((item) => item === null);

    const positions = changes.map(({ position }) => Number(position));
    expect(positions).toEqual([...new Set(positions)].sort((a, b) => a - b));
    expect(new Set(changes.map((change) => change.id))).toEqual(new Set([id]));
  });
});
