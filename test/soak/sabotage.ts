import { spawn } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { deleteReadModels } from '../../libs/event-sourcing/index.js';
import type { Rig } from './rig.js';

/** Leaves memory in the server, a socket on it and a process in its workspace. Gives what removes the last two. */
export async function plantLeaks({ server, admin }: Rig): Promise<() => void> {
  process.kill(server.pid!, 'SIGURG');
  const subscription = admin.subscribe('catalogue').subscribe();
  const stray = spawn('sleep', ['600'], { cwd: server.workspace, stdio: 'ignore' });
  return () => {
    subscription.unsubscribe();
    stray.kill();
  };
}

/** For a server that is down. */
export function spoilRecords({ server }: Rig): void {
  // Every tool seems to have run again.
  const tools = join(server.workspace, 'tools.log');
  appendFileSync(tools, readFileSync(tools));

  const log = new Database(join(server.data, 'store/log.db'));
  log.exec(`
    DROP TRIGGER events_are_never_updated;
    DROP TRIGGER events_are_never_deleted;
    -- Streams are cut short after a whole decision, so their chains still verify.
    DELETE FROM events WHERE position IN (
      SELECT later.position FROM events AS later JOIN (
        SELECT stream, min(revision) AS revision FROM events WHERE metadata ->> 'last' GROUP BY stream
      ) AS first USING (stream)
      WHERE later.revision > first.revision AND stream IN (
        SELECT min(stream) FROM events
        WHERE type IN ('prompt-queued', 'events-reported', 'task-submitted')
          AND metadata ->> 'actor' IN ('talker', 'reporter', 'asker')
        GROUP BY type));
    -- This breaks a chain, and makes the server log an error.
    UPDATE events SET data = '{' WHERE stream = 'actor-bystander';
  `);
  log.close();
  deleteReadModels(join(server.data, 'store/read-models.db'));
}
