import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toolFinder, type SystemTool } from './system-tools.js';

const root = mkdtempSync(join(tmpdir(), 'decklog-tools-'));
afterAll(() => rmSync(root, { recursive: true }));

it('takes a tool that the system lacks from the PATH, but never from a workspace', async () => {
  const [bin, tool] = [join(root, '.venv/bin'), 'decklog-lacking-tool' as SystemTool];
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, tool), '', { mode: 0o755 });
  expect((await toolFinder([], bin))(tool)).toBe(join(bin, tool));
  const besideWorkspace = await toolFinder([root], bin);
  expect(() => besideWorkspace(tool)).toThrow('is not installed');
});
