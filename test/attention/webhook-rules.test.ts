import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  claimDelivery,
  concludeDelivery,
  NEW_WEBHOOK,
  webhookStreams,
} from '../../libs/inbox/domain/webhook.js';
import { loadWebhooks } from '../../libs/inbox/processes/webhook-config.js';
import { SECRET } from './endpoint.js';

describe('deliveries', () => {
  const message = { stream: 'task-a', revision: 3 };
  const attempt = (id: string) => ({ id, message, after: null, skipsBackoff: false });
  const timeOf = (second: number) => new Date(second * 1000).toISOString();
  let webhook;
  const apply = (events, second: number) => {
    for (const event of events) webhook = webhookStreams.evolve(webhook, event, timeOf(second));
    return events[0]?.type;
  };
  const claim = (id: string, second: number) =>
    apply(claimDelivery(webhook, attempt(id), timeOf(second)), second);
  const conclude = (id: string, problem: string | null, second: number, status?: number) =>
    apply(concludeDelivery(webhook, attempt(id), problem && { problem, status }, timeOf(second)), second);
  beforeEach(() => void (webhook = NEW_WEBHOOK));

  it("pass to another server when a dead one's claim lapses, and not before", () => {
    const claims = [claim('dead', 0), claim('early', 29), claim('heir', 30)];
    expect(claims).toEqual(['delivery-claimed', undefined, 'delivery-claimed']);
    expect(conclude('dead', 'A late failure.', 31)).toBeUndefined();
    expect(conclude('heir', null, 32)).toBe('delivery-succeeded');
    expect(claim('behind-the-checkpoint', 100)).toBeUndefined();
  });

  it('back off from a second to an hour, and give a message up after three days', () => {
    const waits = [];
    let second = 0;
    while (claim('one', second) && conclude('one', 'Down.', second) === 'delivery-failed') {
      const retry = Date.parse(webhook.failing.retryAt) / 1000;
      expect(claim('early', retry - 0.5)).toBeUndefined();
      waits.push(retry - second);
      second = retry;
    }
    expect([...waits.slice(0, 3), waits.at(-2)]).toEqual([1, 2, 4, 3600]);
    expect(Math.floor(second / 3600)).toBe(72);
    expect(webhook).toMatchObject({ checkpoint: message, failing: null, deliveredAt: null });
  });

  it.each([
    [400, 0],
    [410, 0],
    [404, 10],
    [301, 10],
    [429, 72 * 60],
    [503, 72 * 60],
  ])('that are answered with %i are given up after %i minutes', (status, minutes) => {
    let second = 0;
    while (claim('one', second) && conclude('one', 'No.', second, status) === 'delivery-failed')
      second = Date.parse(webhook.failing.retryAt) / 1000;
    expect([Math.floor(second / 60), webhook.givenUp]).toMatchObject([
      minutes,
      { messages: 1, problem: 'No.' },
    ]);
  });
});

describe('the webhooks of decklog.yaml', () => {
  const data = mkdtempSync(join(tmpdir(), 'decklog-'));
  const good = { url: 'http://127.0.0.1/private-path', secretEnv: 'DECKLOG_GOOD' };
  const load = (text: string) => {
    writeFileSync(join(data, 'decklog.yaml'), text);
    return loadWebhooks(
      { data, config: undefined },
      { DECKLOG_GOOD: SECRET, DECKLOG_SHORT: 'whsec_c2hvcnQ=' },
    );
  };
  afterAll(() => rmSync(data, { recursive: true }));

  it('are read from a file with a BOM and CRLF', async () => {
    const text = `\ufeffwebhooks:\r\n\r\n  chat:\r\n    url: ${good.url}\r\n    secretEnv: DECKLOG_GOOD\r\n`;
    expect(await load(text)).toMatchObject([{ id: 'chat', secret: SECRET, actors: null, titles: false }]);
  });

  it.each([
    [{ secretEnv: undefined }, 'webhooks.chat.secretEnv'],
    [{ format: 'teams' }, 'standard, slack, ntfy'],
    [{ format: 'slack' }, 'no use to Slack'],
    [{ format: 'ntfy' }, 'no access token'],
    [{ format: 'ntfy', url: 'http://127.0.0.1/' }, 'must end in a topic'],
    [{ url: 'ftp://127.0.0.1/private-path' }, 'webhooks.chat.url'],
    [{ url: 'http://me:private-path@127.0.0.1' }, 'no user or password'],
    [{ secretEnv: 'DECKLOG_UNSET' }, 'is not set'],
    [{ secretEnv: 'DECKLOG_SHORT' }, '24 or more bytes'],
    [{ secretEnv: 'PATH' }, 'starts with DECKLOG_'],
    [{ kinds: ['done'] }, 'must be a list of some of approval'],
    [{ actors: [] }, 'webhooks.chat.actors'],
    [{ secret: 'private-path' }, 'secret'],
  ])('refuse %j, and quote no address', async (change, words) => {
    const error = await load(JSON.stringify({ webhooks: { chat: { ...good, ...change } } })).catch((e) => e);
    expect(error.message).toContain(words);
    expect(error.message + error.suggestion).not.toContain('private-path');
  });
});
