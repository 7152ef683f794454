import type { DecklogClient } from '../../libs/client/index.js';

/** Claude Code takes about 25,000 tokens from a tool. */
const MAX_ANSWER_CHARACTERS = 60_000;
const FIRST_GUESS_EVENTS = 1000;
const GAP_IN_LOG = '\n[The middle of the log is left out.]\n';

export function shortened(text: string): string {
  const [half, leftOut] = [MAX_ANSWER_CHARACTERS / 2, text.length - MAX_ANSWER_CHARACTERS];
  if (leftOut <= 0) return text;
  return `${text.slice(0, half)}\n[${leftOut} characters are left out. Ask for less.]\n${text.slice(-half)}`.toWellFormed();
}

/** Its state and its log. Of a log that no answer could hold, only the two ends are fetched. */
export async function readExecution(client: DecklogClient, id: string): Promise<string> {
  const view = await client.getExecution(id);
  const logAfter = (after: number): Promise<Response> =>
    client.requestRaw('GET executions/log', { query: { id, after } });
  let [start, end, after] = [`${JSON.stringify(view)}\n\n`, '', view.last_sequence];
  for (let events = FIRST_GUESS_EVENTS; after > 0 && end.length < MAX_ANSWER_CHARACTERS; events *= 4) {
    after = Math.max(view.last_sequence - events, 0);
    end = await (await logAfter(after)).text();
  }
  if (after === 0) return start + end;

  const half = Math.floor((MAX_ANSWER_CHARACTERS - GAP_IN_LOG.length) / 2);
  for await (const piece of (await logAfter(0)).body?.pipeThrough(new TextDecoderStream()) ?? [])
    if ((start += piece).length >= half) break;
  return `${start.slice(0, half)}${GAP_IN_LOG}${end.slice(-half)}`.toWellFormed();
}
