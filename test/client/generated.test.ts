import { existsSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { run } from '../package/install.js';
import { exampleIn } from '../support/quoted.js';
import { say, shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { environmentOf } from '../terminal/command-line.js';

const stage = new Stage();
const project = mkdtempSync(join(tmpdir(), 'decklog-generated-'));
afterAll(() => rmSync(project, { recursive: true }));

it("runs the guide's conversation on a client that an outside tool makes from the OpenAPI document", async () => {
  symlinkSync(resolve('node_modules'), join(project, 'node_modules'));
  const save = (file: string, text: string) => writeFileSync(join(project, file), text);
  const tool = (name: string, ...args: string[]) =>
    run(project, [resolve('node_modules/.bin', name), ...args], environmentOf(stage, stage.admin));
  save('package.json', '{"type": "module"}');
  save('main.ts', exampleIn('client', 'A generated client', 'ts'));
  await tool('oazapfts', `${stage.server.url}/api/openapi.json`, 'api.ts');

  await tool('tsc', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node', 'main.ts');
  const prompt = stage.model.prompt(shell('touch made'), say('It is made.'));
  const printed = await run(
    project,
    [process.execPath, 'main.js', prompt],
    environmentOf(stage, stage.admin),
  );

  expect(printed).toBe('It is made. stopped\n');
  expect(existsSync(join(stage.server.workspace, 'made'))).toBe(true);
});
