import { randomUUID } from 'node:crypto';
import type { Harness } from '../../libs/contracts/index.js';

export const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
export const START = Date.parse('2025-03-04T10:00:00Z');

/** Writes a history as a harness does. Each step hangs from the one before it, or from where `from` says. */
export class History {
  readonly session = randomUUID();
  readonly rows: object[] = [];
  tip: string | null = null;
  private steps = 0;

  constructor(
    readonly harness: Harness,
    /** Added to each of Claude Code's rows. */
    private readonly common: object = {},
  ) {
    const timestamp = new Date(START).toISOString();
    if (harness === 'pi')
      this.rows.push({ type: 'session', version: 3, id: this.session, timestamp, cwd: '/gone' });
  }

  get text(): string {
    return this.rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  }

  from(tip: string | null): this {
    this.tip = tip;
    return this;
  }

  row(fields: object): this {
    const timestamp = new Date(START + 1000 * this.steps++).toISOString();
    const id = randomUUID();
    const links =
      this.harness === 'pi'
        ? { id, parentId: this.tip }
        : {
            parentUuid: this.tip,
            isSidechain: false,
            cwd: '/gone',
            sessionId: this.session,
            uuid: id,
            ...this.common,
          };
    this.rows.push({ ...links, timestamp, ...fields });
    return this.from(id);
  }

  prompt(content: string | object[], fields = {}): this {
    return this.message({ role: 'user', content }, fields);
  }

  /** Claude Code gives each block a row. */
  reply(...parts: (string | object)[]): this {
    const blocks = parts.map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part));
    const model = 'claude-sonnet-4-5';
    if (this.harness === 'pi') {
      const counts = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
      const usage = { ...counts, totalTokens: 2, cost: { ...counts, total: 0 } };
      const origin = { api: 'anthropic-messages', provider: 'anthropic', model };
      return this.message({ role: 'assistant', content: blocks, ...origin, usage, stopReason: 'stop' });
    }
    const reply = {
      id: `msg_${randomUUID()}`,
      type: 'message',
      role: 'assistant',
      model,
      usage: { input_tokens: 1, output_tokens: 1 },
    };
    for (const block of blocks) this.message({ ...reply, content: [block] });
    return this;
  }

  call(id: string, command: string): object {
    return this.harness === 'pi'
      ? { type: 'toolCall', id, name: 'bash', arguments: { command } }
      : { type: 'tool_use', id, name: 'Bash', input: { command } };
  }

  image(data = PIXEL): object {
    return this.harness === 'pi'
      ? { type: 'image', mimeType: 'image/png', data }
      : { type: 'image', source: { type: 'base64', media_type: 'image/png', data } };
  }

  result(call: string, text: string, ...more: object[]): this {
    const content = [{ type: 'text', text }, ...more];
    if (this.harness === 'pi')
      return this.message({
        role: 'toolResult',
        toolCallId: call,
        toolName: 'bash',
        content,
        isError: false,
      });
    return this.prompt([{ type: 'tool_result', tool_use_id: call, content }], {
      toolUseResult: { stdout: text },
    });
  }

  compaction(summary: string): this {
    if (this.harness === 'pi')
      return this.row({ type: 'compaction', summary, firstKeptEntryId: this.tip, tokensBefore: 9 });
    const boundary = {
      type: 'system',
      subtype: 'compact_boundary',
      parentUuid: null,
      logicalParentUuid: this.tip,
    };
    return this.row({ ...boundary, compactMetadata: { trigger: 'manual', preTokens: 9 } }).prompt(summary, {
      isCompactSummary: true,
    });
  }

  private message(message: { role: string; [field: string]: unknown }, fields = {}): this {
    return this.harness === 'pi'
      ? this.row({ type: 'message', message: { ...message, timestamp: START }, ...fields })
      : this.row({ type: message.role, message, ...fields });
  }
}
