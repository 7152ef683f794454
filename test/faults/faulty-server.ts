import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EMPTY_CHAIN, headAt, openEventLog, seal, type EventMetadata } from '../../libs/event-log/index.js';
import { serialisedAs } from '../../libs/event-log/serialised.js';
import { PROVENANCE } from '../event-log/sample-events.js';
import { startEventStore, type TestEventStore } from '../support/eventstore.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { ScriptedModel } from '../support/scripted-model.js';
import { ServerProcess, type ServerOptions } from '../support/server-process.js';
import type { LOG_ADAPTERS } from '../support/stage.js';
import { validatedClient, type ValidatedClient } from '../support/validated-client.js';

/** A built server whose files and log a test may spoil. */
export class FaultyServer {
  server!: ServerProcess;
  model!: ScriptedModel;
  admin!: ValidatedClient;
  private store?: TestEventStore;

  constructor(log: (typeof LOG_ADAPTERS)[number], options: ServerOptions = {}) {
    beforeAll(async () => {
      this.model = await ScriptedModel.start();
      this.store = log === 'eventstore' ? await startEventStore() : undefined;
      this.server = await ServerProcess.start({
        env: { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: this.model.url },
        eventStoreUrl: this.store?.url,
        flags: ['--no-worker'],
        ...options,
      });
      this.admin = validatedClient({ url: this.server.url, token: this.server.adminToken });
    });
    afterAll(async () => {
      await this.server?.dispose();
      await this.model?.stop();
      await this.store?.stop();
    });
  }

  file(name: string): string {
    return join(this.server.data, 'store', name);
  }

  /** Appends as another process would, and gives where the event is. */
  async append(stream: string, type: string, envelope: Partial<EventMetadata> = {}, payload = '{}') {
    const log = await this.openLog();
    let head = EMPTY_CHAIN;
    for await (const event of log.read(stream, { backwards: true, limit: 1 })) head = headAt(event);
    const { events } = seal(stream, head, [{ type, schemaVersion: 1, data: {} }], PROVENANCE);
    Object.assign(events[0]!.metadata, envelope);
    events[0]!.data = serialisedAs({}, payload);
    await log.append(stream, head.revision, events);
    await log.close();
    return { name: `Revision ${head.revision + 1} of stream ${stream}` };
  }

  private openLog() {
    return openEventLog({ eventStoreUrl: this.store?.url, file: this.file('log.db') });
  }

  /** Changes with any write to the log. */
  async logFingerprint(): Promise<unknown> {
    if (this.store) {
      const log = await this.openLog();
      return log.head().finally(() => log.close());
    }
    const files = ['log.db', 'log.db-wal'].map((name) => this.file(name)).filter(existsSync);
    return createHash('sha256')
      .update(Buffer.concat(files.map((file) => readFileSync(file))))
      .digest('hex');
  }
}
