import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { EMPTY_CHAIN, headAt, openEventLog, seal, type EventMetadata } from '../../libs/event-log/index.js';
import { PROVENANCE } from '../event-log/sample-events.js';
import { EventStoreDouble } from '../support/eventstore/double.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { ScriptedModel } from '../support/scripted-model.js';
import { ServerProcess, type ServerOptions } from '../support/server-process.js';
import type { LOG_ADAPTERS } from '../support/stage.js';
import { validatedClient, type ValidatedClient } from '../support/validated-client.js';

/** A built server whose files and log a test may spoil. So its EventStoreDB is always the double. */
export class FaultyServer {
  server!: ServerProcess;
  model!: ScriptedModel;
  admin!: ValidatedClient;
  private double?: EventStoreDouble;

  constructor(log: (typeof LOG_ADAPTERS)[number], options: ServerOptions = {}) {
    beforeAll(async () => {
      this.model = await ScriptedModel.start();
      this.double = log === 'eventstore' ? await EventStoreDouble.start() : undefined;
      this.server = await ServerProcess.start({
        env: { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: this.model.url },
        eventStoreUrl: this.double?.url,
        flags: ['--no-worker'],
        ...options,
      });
      this.admin = validatedClient({ url: this.server.url, token: this.server.adminToken });
    });
    afterAll(async () => {
      await this.server?.dispose();
      await this.model?.stop();
      this.double?.stop();
    });
  }

  file(name: string): string {
    return join(this.server.data, 'store', name);
  }

  /** Appends as another process would, and gives where the event is. */
  async append(stream: string, type: string, envelope: Partial<EventMetadata> = {}) {
    const log = await openEventLog({ eventStoreUrl: this.double?.url, file: this.file('log.db') });
    let head = EMPTY_CHAIN;
    for await (const event of log.read(stream, { backwards: true, limit: 1 })) head = headAt(event);
    const { events } = seal(stream, head, [{ type, schemaVersion: 1, data: {} }], PROVENANCE);
    Object.assign(events[0]!.metadata, envelope);
    const position = await log.append(stream, head.revision, events);
    await log.close();
    return { position, name: `Revision ${head.revision + 1} of stream ${stream}` };
  }

  overwritePayload(position: number, text: string): void {
    if (this.double) {
      this.double.store.all.find((event) => event.position === position)!.data = Buffer.from(text);
      return;
    }
    const log = new Database(this.file('log.db'));
    log.exec('DROP TRIGGER IF EXISTS events_are_never_updated');
    log.prepare('UPDATE events SET data = ? WHERE position = ?').run(text, position);
    log.close();
  }

  /** Changes with any write to the log. */
  logFingerprint(): unknown {
    if (this.double) return this.double.store.all.length;
    const files = ['log.db', 'log.db-wal'].map((name) => this.file(name)).filter(existsSync);
    return createHash('sha256')
      .update(Buffer.concat(files.map((file) => readFileSync(file))))
      .digest('hex');
  }
}
