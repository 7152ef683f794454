import { OPERATIONS, recordSchemas } from '../../libs/contracts/index.js';
import { Stage } from '../support/stage.js';
import { awaitingApproval, finishTurn, provedStopped, textFile } from './scenes.js';

const stage = new Stage();

function kindsIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return [...('kind' in value ? [value.kind] : []), ...Object.values(value).flatMap(kindsIn)];
}

it('one conversation carries out all 20 operations, and shows all 24 kinds of record', async () => {
  const { id, owner, session } = await stage.conversation('claude-code');
  const { id: upload, revision } = await session.upload(textFile('unwanted.txt', 'unwanted'));
  await session.request({ operation: 'discard-upload', upload, revision });
  await session.discardDraft(await session.updateDraft(await session.createDraft('one'), 'two'));
  await session.request({ operation: 'list-drafts', cursor: null, limit: 1 });

  const { approval, sent } = await awaitingApproval(stage, session);
  await session.cancelQueued(await session.editQueued((await session.send('waiting')).item, 'edited'));
  await session.approve(approval);
  await sent.ended;
  await session.request({ operation: 'observe', cursor: null, limit: 1 });
  await session.interrupt();
  await session.forceStop();

  const rescuer = await owner.attach(id);
  await provedStopped(rescuer);
  await finishTurn(rescuer, 'again');

  const { frames } = owner.log;
  const accepted = frames
    .filter(({ event, data }) => event === 'reply' && data.receipt.state !== 'rejected')
    .map(({ data }) => data.clientRequest);
  const carriedOut = frames
    .filter(({ event, data }) => event === 'request' && accepted.includes(data.id))
    .map(({ data }) => data.command.operation);
  expect(new Set(carriedOut)).toEqual(new Set(OPERATIONS));
  expect(new Set(kindsIn([frames, await owner.getConversation(id)]))).toEqual(
    new Set(Object.keys(recordSchemas)),
  );
  expect([OPERATIONS.length, Object.keys(recordSchemas).length]).toEqual([20, 24]);
});
