import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../libs/contracts/digest.js';
import type { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { environmentOf } from '../terminal/command-line.js';

/** One example reports, another sees that happen, and the third replays it. */
export async function exerciseExamples(stage: Stage, folder: string): Promise<void> {
  const start = (example: string, ...args: string[]) => {
    const child = spawn(process.execPath, [join(folder, example), ...args], {
      cwd: stage.server.workspace,
      env: environmentOf(stage, stage.admin),
    });
    const program = {
      child,
      output: '',
      ended: once(child, 'close').then(([code]) => [code, program.output]),
    };
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (bytes) => (program.output += bytes));
    return program;
  };
  writeFileSync(join(stage.server.workspace, 'notes.txt'), 'abc');

  const watcher = start('watch-executions.js');
  try {
    const [[code, reported], failed] = await Promise.all([
      start('report-execution.js', 'notes.txt').ended,
      start('report-execution.js', 'missing.txt').ended,
    ]);
    expect([code, reported]).toEqual([0, expect.stringMatching(/^\S+ succeeded\n$/)]);
    expect(failed).toEqual([1, expect.stringMatching(/^\S+ failed\n$/)]);
    const [id] = reported.split(' ');
    expect(JSON.stringify(await stage.admin.listExecutionEvents(id))).toContain(
      `${sha256('abc')}  notes.txt`,
    );

    await until(() => watcher.output.includes(`${id} succeeded "Hash files"\n`));
    expect(await start('replay-stream.js', `execution-${id}`).ended).toEqual([
      0,
      expect.stringMatching(/^0 \S+ admin execution-opened\n.* events-reported\n\{.*"state":"succeeded"/s),
    ]);
  } finally {
    watcher.child.kill('SIGINT');
  }
  expect((await watcher.ended)[0]).toBe(0);
}
