import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { LLMock } from '@copilotkit/aimock';
import { readRequest, type ModelRequest } from './model-request.js';
import { anthropicRejection } from './model-rules.js';
import { repliesOf, say, type Failure, type Pause, type Reply, type Step } from './model-steps.js';

export type { ModelRequest } from './model-request.js';
export * from './model-steps.js';

/** What the model says to a prompt with no script, and after the last tool call of a script. */
export const DEFAULT_ANSWER = 'Done.';
export const TOKENS_PER_CALL = { input_tokens: 1000, output_tokens: 100 };

// A private-use character, which carries the place of a pause through aimock.
const PAUSE_MARK = '\uE000';

/**
 * The Anthropic Messages API on loopback. A script serves either harness, and can be sent any number of times:
 *
 *     const model = await ScriptedModel.start();
 *     const text = model.prompt(think('Hm.'), shell('ls'), say('Two files.'));
 *
 * aimock writes the wire format. A relay in front of it sees requests whole, refuses those that the real
 * API would, and can pause an answer.
 */
export class ScriptedModel {
  readonly requests: ModelRequest[] = [];
  /** Why each request that broke the API's rules was refused. */
  readonly rejections: string[] = [];
  private readonly scriptedIds = new Set<string>();
  private readonly scripts = new Map<string, Reply[]>();
  private readonly mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 4096, journalMaxEntries: 1 });
  private readonly relay = createServer((request, response) => {
    this.serve(request, response).catch(() => response.destroy());
  });

  static async start(): Promise<ScriptedModel> {
    const model = new ScriptedModel();
    model.mock.addFixture({
      match: { predicate: () => true },
      response: ({ messages }) => JSON.parse(messages[0]?.content as string),
    });
    await model.mock.start();
    await once(model.relay.listen(0, '127.0.0.1'), 'listening');
    return model;
  }

  /** The value for `ANTHROPIC_BASE_URL`. */
  get url(): string {
    return `http://127.0.0.1:${(this.relay.address() as AddressInfo).port}`;
  }

  /** Returns a unique marker. A prompt that contains it is answered with these steps. */
  prompt(...steps: Step[]): string {
    return this.on(`[script ${randomUUID().slice(0, 8)}]`, ...steps);
  }

  /** Like `prompt`, with words of your own as the marker. */
  on(marker: string, ...steps: Step[]): string {
    this.scripts.set(marker, repliesOf(steps));
    for (const { id } of steps.flatMap(({ calls = [] }) => calls)) if (id) this.scriptedIds.add(id);
    return marker;
  }

  /** The requests whose latest prompt contains the text. */
  requestsFor(text: string): ModelRequest[] {
    return this.requests.filter(({ prompt }) => prompt.includes(text));
  }

  /** How often a prompt was put to the model. A harness's own retry of a failed call counts too. */
  deliveries(text: string): number {
    return this.requestsFor(text).filter(({ round }) => round === 0).length;
  }

  async stop(): Promise<void> {
    this.relay.close();
    this.relay.closeAllConnections();
    await this.mock.stop();
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (incoming.method !== 'POST' || incoming.url?.split('?')[0] !== '/v1/messages') {
      response.writeHead(404).end();
      return;
    }
    const wire = await readText(incoming);
    const request = readRequest(JSON.parse(wire));
    this.requests.push(request);
    const reply = this.replyTo(request);
    const rejection = anthropicRejection(wire, this.scriptedIds);
    if (rejection) this.rejections.push(rejection.message);
    else await reply.stall?.wait();
    const failure = reply.failures.reduce<Failure | undefined>((found, next) => found ?? next(), rejection);
    if (failure) return sendFailure(failure, response);

    const { model, stream } = request.body;
    const content = JSON.stringify(fixtureOf(reply, request));
    const answer = await fetch(`${this.mock.url}/v1/messages`, {
      method: 'POST',
      body: JSON.stringify({ model, stream, max_tokens: 1, messages: [{ role: 'user', content }] }),
    });
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') ?? '' });
    const pauses = reply.speech.filter((part) => typeof part !== 'string');
    const ending = reply.ending?.();
    const events = (await answer.text()).replace(/"stop_reason":"\w+"/, (usual) =>
      ending ? JSON.stringify(ending).slice(1, -1) : usual,
    );
    await relayWithPauses(events, pauses, response);
  }

  private replyTo({ prompt, round, harness }: ModelRequest): Reply {
    const script = harness && [...this.scripts].findLast(([marker]) => prompt.includes(marker))?.[1];
    return script?.[round] ?? repliesOf([say(DEFAULT_ANSWER)])[0]!;
  }
}

export function sendFailure({ status, type, message, retryAfter }: Failure, response: ServerResponse): void {
  response.writeHead(status, {
    'content-type': 'application/json',
    ...(retryAfter && { 'retry-after': retryAfter }),
  });
  response.end(JSON.stringify({ type: 'error', error: { type, message } }));
}

function fixtureOf(reply: Reply, { harness }: ModelRequest): object {
  const content = reply.speech.map((part) => (typeof part === 'string' ? part : PAUSE_MARK)).join('');
  const toolCalls = reply.calls.map((call) => {
    const { name, input } = call[harness ?? 'pi'];
    return { name, arguments: JSON.stringify(input), id: call.id };
  });
  return {
    usage: TOKENS_PER_CALL,
    model: reply.model,
    reasoning: reply.thinking,
    redactedThinking: reply.hiddenThinking ? ['b3BhcXVl'] : undefined,
    ...(toolCalls.length > 0 ? { toolCalls, content: content || undefined } : { content }),
  };
}

async function relayWithPauses(answer: string, pauses: Pause[], response: ServerResponse): Promise<void> {
  for (const event of answer.split(/(?<=\n\n)/)) {
    if (!event.includes(PAUSE_MARK) || !event.startsWith('event: content_block_delta')) {
      response.write(event.replaceAll(PAUSE_MARK, ''));
      continue;
    }
    const data = JSON.parse(event.slice(event.indexOf('{')));
    for (const [index, text] of (data.delta.text as string).split(PAUSE_MARK).entries()) {
      if (index > 0) await pauses.shift()?.wait();
      const piece = JSON.stringify({ ...data, delta: { ...data.delta, text } });
      if (text) response.write(`event: content_block_delta\ndata: ${piece}\n\n`);
    }
  }
  response.end();
}
