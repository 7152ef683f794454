import type { Command } from 'commander';
import { findServer } from './connection.js';

export function addMcpCommand(program: Command): void {
  program
    .command('mcp')
    .description('serve MCP on stdin and stdout, so that another agent can hand work to Decklog')
    .action(async () => {
      const { StdioServerTransport } = await import('@modelcontextprotocol/sdk/server/stdio.js');
      const { mcpServer } = await import('../mcp/mcp-server.js');
      process.stdin.once('end', () => process.exit());
      await mcpServer(findServer()).connect(new StdioServerTransport());
    });
}
