import type { Harness } from '../../libs/contracts/index.js';

interface Block {
  type: string;
  text?: string;
  content?: string | Block[];
  source?: { media_type: string; data: string };
}

interface Body {
  model: string;
  stream?: boolean;
  tools?: { name: string }[];
  messages: { role: string; content: string | Block[] }[];
}

/** One call that a harness made to the scripted model. */
export interface ModelRequest {
  /** Null for a call that offers no tools, such as pi's request for a summary. */
  harness: Harness | null;
  /** The latest prompt, without the harness's own additions. */
  prompt: string;
  /** How many times the model has called tools since that prompt. */
  round: number;
  /** Those in the latest prompt's message, in base64. */
  images: { mimeType: string; data: string }[];
  /** Those since the latest prompt. */
  toolResults: string[];
  body: Body;
}

const HARNESS_ADDITIONS = /<system-reminder>[^]*?<\/system-reminder>|^\[(Request interrupted|Image)[^]*\]$/g;

export function readRequest(value: unknown): ModelRequest {
  const body = value as Body;
  const messages = body.messages.map(({ role, content }) => ({ role, blocks: blocksOf(content) }));
  const latest = messages.findLastIndex(
    ({ role, blocks }) => role === 'user' && (promptIn(blocks) || blocks.some(({ source }) => source)),
  );
  const blocks = messages[latest]?.blocks ?? [];
  const since = messages.slice(latest + 1);
  const tools = body.tools?.map(({ name }) => name) ?? [];
  return {
    harness: tools.includes('Bash') ? 'claude-code' : tools.includes('bash') ? 'pi' : null,
    prompt: promptIn(blocks) ?? '',
    round: since.filter((message) => message.blocks.some(({ type }) => type === 'tool_use')).length,
    images: blocks.flatMap(({ source }) =>
      source ? { mimeType: source.media_type, data: source.data } : [],
    ),
    toolResults: since
      .flatMap((message) => message.blocks.filter(({ type }) => type === 'tool_result'))
      .map(({ content = '' }) => blocksOf(content).reduce((all, { text = '' }) => all + text, '')),
    body,
  };
}

function blocksOf(content: string | Block[]): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

/** After a failed turn the old prompt is sent again beside the new one, so only the last text counts. */
function promptIn(blocks: Block[]): string | undefined {
  // The news of background work, which is all reminder, stands for the prompt of the turn that it starts.
  const bare = (text: string) =>
    blocks.length === 1 && text.includes('<task-notification>') ? text : text.replace(HARNESS_ADDITIONS, '');
  return blocks.map(({ text = '' }) => bare(text)).findLast((text) => text.trim());
}
