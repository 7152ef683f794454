import { createServer } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { WebSocketServer } from 'ws';

// The floor of every interface: it reads what it is sent, and answers with as many bytes as it is asked for.
let page = '';

async function serveMcp(request, response) {
  const { params } = (request.body = await json(request));
  const mcp = new McpServer({ name: 'bare', version: '0' });
  mcp.registerTool('answer', {}, () => ({
    content: [{ type: 'text', text: 'x'.repeat(params.arguments.bytes) }],
  }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await mcp.connect(transport);
  await transport.handleRequest(request, response, request.body);
}

const server = createServer(async (request, response) => {
  const { method, url } = request;
  if (url === '/mcp') return method === 'POST' ? serveMcp(request, response) : response.writeHead(405).end();
  const body = await text(request);
  if (url !== '/page') return response.end(Buffer.alloc(Number(url.slice(1)) || 0, 'x'));
  if (method === 'PUT') page = body;
  response.setHeader('content-type', 'text/html; charset=utf-8').end(page);
}).listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));

new WebSocketServer({ server }).on('connection', (socket) =>
  socket.on('message', (order) => socket.send('x'.repeat(parseInt(order.subarray(0, 16))))),
);
process.once('disconnect', () => process.exit());
