import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { until } from '../support/until.js';

it('needs no key, says that its model is scripted, and shows a conversation with an approval', async () => {
  const { PATH, DECKLOG_PI_NODE } = process.env;
  const demo = spawn(process.execPath, ['--import', 'tsx', 'test/demo/main.ts'], {
    env: { PATH, DECKLOG_PI_NODE },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(demo, 'exit');
  let output = '';
  demo.stdout.setEncoding('utf8').on('data', (text) => (output += text));
  try {
    const link = await until(() => /^Open (\S+)\n/m.exec(output)?.[1]);
    expect(output).toMatch(/real (pi|claude-code) harness, talking to a scripted model/);
    expect(output).toMatch(/^approval .*wc -l[^]*^tool +3 README\.md[^]*^approval .*waits for you/m);
    expect((await fetch(link, { redirect: 'manual' })).headers.get('set-cookie')).toContain(
      'decklog_session',
    );
  } finally {
    demo.kill('SIGINT');
  }
  expect(await exited).toEqual([0, null]);
});
