import { diagnose } from './diagnose.js';

it('passes on what is not ready, and objects to having no containment', async () => {
  const seats = [{ id: 'pi', ready: false, problem: 'No key', remedy: 'Set one' }];
  const workspaces = [{ id: 'main', ready: true, problem: null, remedy: null }];
  expect(await diagnose({ seats, workspaces }, { containment: 'none' })).toMatchObject([
    { subject: 'seat pi', ok: false, detail: 'No key', remedy: 'Set one' },
    { subject: 'workspace main', ok: true },
    { subject: 'containment', ok: false, remedy: expect.stringContaining('decklog.yaml') },
    { subject: 'isolation' },
  ]);
});

it('reports an account that cannot be used', async () => {
  expect(await diagnose({ seats: [], workspaces: [] }, { runAs: 'decklog-absent' })).toMatchObject([
    { ok: false, detail: expect.stringContaining('decklog-absent') },
  ]);
});
