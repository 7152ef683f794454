import { AttentionItem, STATUS_LABELS, titleFrom, whyItWaits } from '../../contracts/index.js';

export const WEBHOOK_FORMATS = ['standard', 'slack', 'ntfy'] as const;
export type WebhookFormat = (typeof WEBHOOK_FORMATS)[number];
export const NTFY_TOPIC = /\/([\w-]{1,64})\/?$/;

/** Three lines of this fit the 3,000 characters of a Slack block, and the 4,096 bytes of a ntfy message. */
const MAX_LINE_LENGTH = 400;
const NTFY_PRIORITY = { usual: 3, high: 4 };

/** What a webhook is told. It is the whole of a standard message. */
export interface WebhookMessage {
  type: string;
  timestamp: string;
  data: Pick<AttentionItem, 'kind' | 'subject' | 'status' | 'reason' | 'tool' | 'destination'> & {
    title: string | null;
    actors: string[];
    url: string;
  };
}

interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
}

/** Nothing that anyone wrote goes into a header, an address, or a field that a service reads as markup. */
export async function postOf(
  { format, url, secret }: { format: WebhookFormat; url: URL; secret: string },
  id: string,
  message: WebhookMessage,
): Promise<Post> {
  if (format === 'slack') return { url, headers: {}, body: JSON.stringify(forSlack(message.data)) };
  if (format === 'ntfy') {
    // It takes JSON only at its root.
    const root = Object.assign(new URL(url), { pathname: url.pathname.replace(NTFY_TOPIC, '/') });
    const body = JSON.stringify({ topic: NTFY_TOPIC.exec(url.pathname)?.[1], ...forNtfy(message.data) });
    return { url: root, headers: secret ? { authorization: `Bearer ${secret}` } : {}, body };
  }
  const { Webhook } = await import('standardwebhooks');
  const [body, now] = [JSON.stringify(message), new Date()];
  const headers = {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(secret).sign(id, now, body),
  };
  return { url, headers, body };
}

/** A link's preview would be of the sign-in page. */
function forSlack(data: WebhookMessage['data']): object {
  const headline = headlineOf(data);
  const blocks = [
    { type: 'section', text: { type: 'mrkdwn', text: `*<${data.url}|${headline}>*`, verbatim: true } },
    { type: 'section', text: { type: 'plain_text', text: detailsOf(data), emoji: false } },
  ];
  return { text: headline, blocks, unfurl_links: false, unfurl_media: false };
}

function forNtfy(data: WebhookMessage['data']): object {
  const priority = NTFY_PRIORITY[data.kind === 'finished' ? 'usual' : 'high'];
  return { title: headlineOf(data), message: detailsOf(data), click: data.url, priority };
}

/** Decklog's own words alone. */
function headlineOf({ kind, subject, status }: WebhookMessage['data']): string {
  const label = kind === 'finished' || kind === 'failed' ? STATUS_LABELS[kind] : STATUS_LABELS[status.state];
  return `${label}: ${subject.type === 'execution' ? 'an' : 'a'} ${subject.type} in Decklog`;
}

function detailsOf(data: WebhookMessage['data']): string {
  const lines = [data.title, whyItWaits(data), `For ${data.actors.join(', ') || 'nobody'}`];
  return lines.flatMap((line) => (line ? inert(line) : [])).join('\n');
}

/**
 * The apps make links of what looks like an address, even in plain text. So each sign that could make a link, a mention
 * or a line of its own is swapped for one that only looks like it.
 */
function inert(text: string): string {
  return titleFrom(text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, ' '), MAX_LINE_LENGTH)
    .replace(/[.。．｡](?=\S)/gu, '\u2024')
    .replace(/:(?=\S)/gu, '\u2236')
    .replaceAll('@', '\uff20')
    .replaceAll('<', '\u2039')
    .replaceAll('>', '\u203a')
    .replace(/&(?=\S)/gu, '\uff06');
}
