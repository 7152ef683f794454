// A stdio MCP server with two tools. Each call leaves a line in the file that NOTES_FILE names.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const inputSchema = { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] };

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'notes', version: '1.0.0' },
  }),
  'tools/list': () => ({
    tools: ['add', 'find'].map((name) => ({ name, description: `${name} a note`, inputSchema })),
  }),
  'tools/call': ({ name, arguments: { text } }) => {
    appendFileSync(process.env.NOTES_FILE, `${name} ${text}\n`);
    return { content: [{ type: 'text', text: `${name} ${text} with ${process.env.NOTES_TOKEN}` }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = methods[method]
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: 'No such method' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
