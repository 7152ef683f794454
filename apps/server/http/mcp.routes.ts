import { Origins, Routes, type Handlers } from '../../../libs/api/index.js';
import { DecklogError } from '../../../libs/contracts/index.js';

/** MCP over HTTP. It keeps no session, so any server can answer any request. */
@Routes()
export class McpRoutes {
  constructor(private readonly origins: Origins) {}

  readonly handlers: Handlers = {
    'POST /mcp': async ({ request, reply, body }) => {
      const { StreamableHTTPServerTransport } =
        await import('@modelcontextprotocol/sdk/server/streamableHttp.js');
      const { mcpServer } = await import('../../mcp/mcp-server.js');
      const server = mcpServer({
        url: this.origins.localUrl(),
        token: request.headers.authorization?.split(/ +/)[1],
      });
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      reply.hijack().raw.once('close', () => void server.close());
      await server.connect(transport);
      await transport.handleRequest(request.raw, reply.raw, body ?? null);
    },
    'GET /mcp': () => {
      throw new DecklogError('method_not_allowed', 'This MCP server sends nothing unasked.', 'Use POST.');
    },
  };
}
