import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { LLMock, type FixtureResponse } from '@copilotkit/aimock';
import { DUMMY_KEY } from '../support/harnesses.js';
import { anthropicRejection, openAiRejection } from '../support/model-rules.js';
import { sendFailure, type Reply } from '../support/scripted-model.js';

/** `silence` never answers. `rewrite` makes what aimock has no fixture for out of what it sends. */
export type Script =
  'silence' | (FixtureResponse & { rewrite?: (wire: string) => string; failures?: Reply['failures'] });

/** Both providers' APIs on loopback. aimock writes the wire format, behind a relay that holds requests to their rules. */
export class ScriptedProvider {
  private readonly scripts = new Map<string, Script>();
  private readonly bodies: string[] = [];
  private readonly mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 4096 });
  private readonly relay = createServer((request, response) => {
    this.serve(request, response).catch(() => response.destroy());
  });

  constructor() {
    beforeAll(() => Promise.all([this.mock.start(), once(this.relay.listen(0, '127.0.0.1'), 'listening')]));
    afterAll(async () => {
      this.relay.close().closeAllConnections();
      await this.mock.stop();
    });
  }

  get env(): Record<string, string> {
    const url = `http://127.0.0.1:${(this.relay.address() as AddressInfo).port}`;
    return {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: DUMMY_KEY,
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: DUMMY_KEY,
    };
  }

  /** A prompt that gets this answer. */
  prompt(script: Script): string {
    const marker = randomUUID();
    this.scripts.set(marker, script);
    if (script !== 'silence')
      this.mock.addFixture({
        match: { predicate: ({ messages }) => JSON.stringify(messages).includes(marker) },
        response: script,
      });
    return marker;
  }

  requestsFor(prompt: string): unknown[] {
    return this.bodies.filter((body) => body.includes(prompt)).map((body) => JSON.parse(body));
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request);
    this.bodies.push(body);
    const script = [...this.scripts].find(([marker]) => body.includes(marker))?.[1];
    if (script === 'silence') return;
    const rejection = request.url?.startsWith('/v1/messages') ? anthropicRejection : openAiRejection;
    const failure = rejection(body) ?? script?.failures?.[0]?.();
    if (failure) return sendFailure(failure, response);
    const answer = await fetch(`${this.mock.url}${request.url}`, { method: 'POST', body });
    const wire = await answer.text();
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') ?? '' });
    response.end(script?.rewrite?.(wire) ?? wire);
  }
}
