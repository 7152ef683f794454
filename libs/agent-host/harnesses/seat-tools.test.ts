import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toolsOfSeat } from './seat-tools.js';

it("offers only those of pi's search tools whose programs are there, and says so of one that is asked for", async () => {
  const PATH = mkdtempSync(join(tmpdir(), 'decklog-tools-'));
  symlinkSync(process.execPath, join(PATH, 'fdfind'));
  expect(await toolsOfSeat({ harness: 'pi' }, { PATH })).toEqual([
    'bash',
    'read',
    'edit',
    'write',
    'find',
    'ls',
  ]);
  await expect(toolsOfSeat({ harness: 'pi', tools: ['grep'] }, { PATH })).rejects.toThrow('grep needs rg');
  rmSync(PATH, { recursive: true });
});
