import { text } from 'node:stream/consumers';
import { HostUnderTest, seat, textsOf } from '../host/host-under-test.js';
import { describeEachHarness } from '../support/harnesses.js';
import { callTool, ScriptedModel, shell } from '../support/scripted-model.js';
import { Service } from './machine.js';

const TOKEN = 'Zdummy-token-of-the-tracker';
const calls = [];
const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'tracker', version: '1' },
  }),
  'tools/list': () => ({
    tools: [{ name: 'file', description: 'Files a ticket', inputSchema: { type: 'object' } }],
  }),
  'tools/call': () => ({ content: [{ type: 'text', text: 'filed' }] }),
};
const tracker = new Service(async (request, response) => {
  // As servers made with Starlette do.
  if (request.url === '/mcp')
    return response.writeHead(307, { location: `http://${tracker.host}/mcp/` }).end();
  if (request.method !== 'POST') return response.writeHead(405).end();
  const { id, method, params } = JSON.parse(await text(request));
  if (method === 'tools/call') calls.push(request.headers.authorization);
  if (id === undefined) return response.writeHead(202).end();
  const answer = RESULTS[method]
    ? { result: RESULTS[method](params) }
    : { error: { code: -32601, message: 'Unknown' } };
  response
    .writeHead(200, { 'content-type': 'application/json' })
    .end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
});

describeEachHarness('an MCP server with a url', (harness) => {
  it("gets its headers from the host, and takes the agent's tool calls but not its commands'", async () => {
    const model = await ScriptedModel.start();
    const site = new HostUnderTest(model.url);
    try {
      const server = {
        type: 'http',
        url: `http://${tracker.host}/mcp`,
        headers: { Authorization: 'Bearer ${TRACKER}' },
      };
      await site.open([seat(harness, { secrets: ['TRACKER'], mcpServers: { tracker: server } })], {
        TRACKER: TOKEN,
      });
      const config = '$CLAUDE_CONFIG_DIR$PI_CODING_AGENT_DIR';
      const look = `grep -rls '${TOKEN.slice(0, -1)}[r]' /proc/[0-9]*/environ ${config} || echo none`;
      const call = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'file' } });
      const sneak = `curl -sSL -d '${call}' $(grep -o 'http:[^"]*' ${config}/mcp.json)`;
      const run = await site.ready(harness);
      const seen = await run.turn(
        model.prompt(shell(look), shell(sneak), callTool('mcp__tracker__file', {})),
      );
      expect(textsOf(seen, 'tool').map((output) => output.trim())).toEqual([
        'none',
        expect.stringContaining("only as the agent's own tools"),
        'filed',
      ]);
      expect(calls.splice(0)).toEqual([`Bearer ${TOKEN}`]);
    } finally {
      await site.dispose().finally(() => model.stop());
    }
  });
});
