import { MAX_PAGE_ITEMS } from '../../contracts/page-size.js';
import type { Entry, Mark, Page } from '../../contracts/index.js';
import type { HttpApi } from '../http/http-api.js';
import { transcriptOf, type Message, type MessageBlock } from './transcript.js';

/** Finished messages, oldest first, and what befell their turns. */
export interface WholeTranscript {
  messages: readonly Message[];
  marks: Mark[];
}

/** With `entries`, only about so many of the newest. */
export async function readTranscript(
  http: HttpApi,
  id: string,
  entries = Infinity,
): Promise<WholeTranscript> {
  const pages: { page: Page; marks: Mark[] }[] = [];
  let cursor: string | null = null;
  do {
    const query: { cursor: string | null; limit: number } = {
      cursor,
      limit: Math.min(entries, MAX_PAGE_ITEMS),
    };
    const [page, { items: marks }] = await Promise.all([http.getPage(id, query), http.getMarks(id, query)]);
    pages.unshift({ page, marks });
    entries -= page.entries.length;
    cursor = page.nextCursor;
  } while (cursor !== null && entries > 0);
  const all: Entry[] = pages.flatMap(({ page }) => page.entries);
  const { messages } = transcriptOf({ ...(pages[0]?.page as Page), entries: all });
  return {
    messages,
    marks: [...new Map(pages.flatMap(({ marks }) => marks.map((mark) => [mark.id, mark]))).values()],
  };
}

/** Every line that anyone wrote is set off, so that none can pass for a heading of ours. */
const LAYOUTS = {
  text: { heading: (words: string) => `${words}:`, prose: indented('  '), code: indented('  | ') },
  markdown: { heading: (words: string) => `## ${words}`, prose: indented('> '), code: indented('    ') },
};
type Layout = (typeof LAYOUTS)['text'];

const SPEAKERS = {
  user: 'Prompt',
  assistant: 'Agent',
  tool: 'Result',
  compaction: 'Summary',
  notice: 'Notice',
};

export function writeTranscript({ messages, marks }: WholeTranscript, format: keyof typeof LAYOUTS): string {
  const layout = LAYOUTS[format];
  const following = new Map<string | null, string[]>();
  for (const mark of marks.filter((one) => one.type !== 'call' || one.state !== 'done'))
    following.set(mark.after, [...(following.get(mark.after) ?? []), `(${mark.text})`]);
  return [
    ...(following.get(null) ?? []),
    ...messages.flatMap(({ id, role, blocks, parentCall }) => [
      layout.heading(`${SPEAKERS[role]}${parentCall ? ', of a subagent' : ''}`),
      ...blocks.flatMap((block) => written(block, layout)),
      ...(following.get(id) ?? []),
    ]),
  ].join('\n\n');
}

function written(block: MessageBlock, { prose, code }: Layout): string | [] {
  switch (block.type) {
    case 'text':
      return prose(block.text);
    case 'compaction':
      return prose(block.summary);
    case 'tool-call':
      return code(`${block.name} ${block.argumentsText}`);
    case 'tool-result':
      return code(block.text);
    case 'attachment':
      return prose('(An attachment.)');
    case 'thinking':
      return [];
  }
}

function indented(margin: string): (text: string) => string {
  return (text) => text.trimEnd().replace(/^/gm, margin);
}
