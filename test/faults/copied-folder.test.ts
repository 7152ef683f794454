import { execFileSync } from 'node:child_process';
import { finishTurn } from '../e2e/scenes.js';
import { shell } from '../support/scripted-model.js';
import { ServerProcess } from '../support/server-process.js';
import { said, Stage } from '../support/stage.js';
import { validatedClient } from '../support/validated-client.js';

const stage = new Stage({ config: 'seats: {claude-code: {policy: auto}}' });

function startOnCopyOf(original: ServerProcess) {
  return ServerProcess.start({
    eventStoreUrl: original.eventStoreUrl,
    launcher(data) {
      execFileSync('cp', ['-a', `${original.data}/.`, data]);
      return [];
    },
  });
}

it("leaves the original's agents alone when a server starts on a copy of a live data folder", async () => {
  const { id, owner, session } = await stage.conversation('claude-code');
  await finishTurn(session, stage.model.prompt(shell('echo kept > $TMPDIR/note')));

  const copy = await startOnCopyOf(stage.server);
  const client = validatedClient({ url: copy.url, token: owner.token });
  try {
    const { stop } = await (await client.attach(id)).until((state) => state.cohortProof && state);
    expect(stop).toMatchObject({ mode: 'force-stop', state: 'uncertain' });
  } finally {
    client.close();
    await copy.dispose();
  }

  await finishTurn(session, stage.model.prompt(shell('cat $TMPDIR/note')));
  expect([said(session, 'tool').at(-1), said(session, 'notice')]).toEqual(['kept', []]);
});

describe('on EventStoreDB', () => {
  const shared = new Stage({ log: 'eventstore' });

  it('refuses to start on a copy while the original runs, which goes on', async () => {
    const { session } = await shared.conversation('claude-code');
    await expect(startOnCopyOf(shared.server)).rejects.toThrow(
      `is a copy of that of the server at ${shared.server.url}`,
    );
    await finishTurn(session, shared.model.prompt());
  });
});
