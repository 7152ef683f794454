import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DecklogClient, type Session } from '../../libs/client/index.js';
import { textOf } from '../../libs/contracts/index.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { say, saySlowly, ScriptedModel, shell, think } from '../support/scripted-model.js';
import { ServerProcess } from '../support/server-process.js';

const PROMPT = 'How many lines does each file in this project have?';
const FOLLOW_UP = 'Now add a changelog.';

function script(model: ScriptedModel): void {
  model.on(
    '',
    saySlowly(`This demo's model is a script, with an answer only for "${PROMPT}" and "${FOLLOW_UP}"`),
  );
  model.on(
    PROMPT,
    think('Counting lines takes a shell command, which will need approval.'),
    saySlowly("I'll count them with `wc`."),
    shell('wc -l *.md *.js'),
    saySlowly('`README.md` has **3** lines, and `greet.js` has **1**.'),
  );
  model.on(
    FOLLOW_UP,
    say('This writes a file, so it needs your approval.'),
    shell("echo '# Changelog' > CHANGELOG.md"),
    say('That is as far as my script goes.'),
  );
}

function narrate(session: Session): void {
  session.events$.subscribe(({ type, role, content }) => {
    const text = content.map(textOf).join('');
    if (type === 'message-start' && role === 'assistant') process.stdout.write('agent     ');
    if (type === 'text-delta') process.stdout.write(text);
    if (type === 'message-end')
      console.log(
        role === 'assistant' ? '' : `${role?.padEnd(9)} ${text.trimEnd().replaceAll('\n', '\n          ')}`,
      );
  });
}

async function converse(client: DecklogClient): Promise<void> {
  const seat = (await client.listSeats()).find(({ ready }) => ready);
  if (!seat) throw new Error('Neither harness can run here. "npx decklog doctor" says why.');
  console.log(
    `This is the real ${seat.harness} harness, talking to a scripted model on this machine. No key is used.\n`,
  );

  const { conversation } = await client.createConversation({
    seat: seat.id,
    workspace: 'main',
    title: 'Demo',
  });
  const session = await client.attach(conversation);
  await session.takeOver();
  narrate(session);
  const first = await session.send(PROMPT);
  const approval = await session.until(({ approvals }) => approvals[0]);
  console.log(`approval  ${approval.intentDisplay.text}\n          The demo allows this one.`);
  await session.approve(approval);
  await first.ended;

  await session.send(FOLLOW_UP);
  await session.until(({ approvals }) => approvals[0]);
  console.log('approval  This one waits for you. Open the link, take control, and answer it.');
  session.close();
}

const interrupted = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
const model = await ScriptedModel.start();
const server = await ServerProcess.start({
  env: { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: model.url },
});
const client = new DecklogClient({ url: server.url, token: server.adminToken });
try {
  script(model);
  await writeFile(join(server.workspace, 'README.md'), '# Greeter\n\nSays hello.\n');
  await writeFile(join(server.workspace, 'greet.js'), "console.log('Hello');\n");
  await Promise.race([converse(client), interrupted]);
  console.log(`\nOpen ${(await client.createSignInLink()).url}\nCtrl-C ends the demo and deletes its data.`);
  await interrupted;
} finally {
  client.close();
  await server.dispose();
  await model.stop();
}
