import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { DUMMY_KEY } from '../support/harnesses.js';

const MODEL_PORT = 4700;

/** Runs in the agents' container. Each request goes out as a line of stdout, and its answer comes in on stdin. */
const MODEL_RELAY = `
  const responses = [];
  http.createServer(async (request, response) => {
    const body = await require('node:stream/consumers').text(request);
    console.log(JSON.stringify({ id: responses.push(response) - 1, method: request.method, url: request.url, body }));
  }).listen(${MODEL_PORT}, '127.0.0.1', () => console.log('{}'));
  readline.createInterface({ input: process.stdin }).on('close', process.exit).on('line', (line) => {
    const { id, status, type, body } = JSON.parse(line);
    responses[id].writeHead(status, { 'content-type': type }).end(body);
  });`;

/** `docker-compose.yml` on a real engine, apart from any box that the machine already has. */
export class Box {
  private readonly project = `decklog-smoke-${randomUUID().slice(0, 8)}`;
  private readonly flags = [
    'compose',
    '-p',
    this.project,
    '-f',
    'docker-compose.yml',
    '--env-file',
    '/dev/null',
  ];
  private readonly env: NodeJS.ProcessEnv;

  constructor(port: string) {
    const forDocker = Object.entries(process.env).filter(([name]) =>
      /^(PATH|HOME|DOCKER_.*|XDG_.*|SANDBOX_OPTION|APPARMOR_PROFILE)$/.test(name),
    );
    this.env = {
      ...Object.fromEntries(forDocker),
      DECKLOG_PORT: port,
      ANTHROPIC_API_KEY: DUMMY_KEY,
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${MODEL_PORT}`,
    };
  }

  compose(...args: string[]): Promise<string> {
    return this.docker(...this.flags, ...args);
  }

  exec(service: string, ...command: string[]): Promise<string> {
    return this.compose('exec', '-T', service, ...command);
  }

  async docker(...args: string[]): Promise<string> {
    return (await promisify(execFile)('docker', args, { env: this.env, maxBuffer: Infinity })).stdout.trim();
  }

  /**
   * Lets the agents reach a model on this machine's loopback, until their container stops.
   * Engines have no other way in common from a container to its machine.
   */
  async connectModel(modelUrl: string): Promise<void> {
    const args = [...this.flags, 'exec', '-T', 'host', 'node', '-e', MODEL_RELAY];
    const relay = spawn('docker', args, { env: this.env, stdio: ['pipe', 'pipe', 'inherit'] });
    const lines = createInterface({ input: relay.stdout });
    await once(lines, 'line');
    lines.on('line', async (line) => {
      const { id, method, url, body } = JSON.parse(line);
      const answer = await fetch(modelUrl + url, { method, body: body || undefined });
      const type = answer.headers.get('content-type') ?? 'text/plain';
      relay.stdin.write(
        `${JSON.stringify({ id, status: answer.status, type, body: await answer.text() })}\n`,
      );
    });
  }
}
