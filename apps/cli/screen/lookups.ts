import type { QueueItem } from '../../../libs/client/index.js';
import type { OpenConversation } from '../conversation/open-conversation.js';

/** Text that records only refer to. Each gives `undefined` until it has been fetched. */
export class Lookups {
  private readonly known = new Map<string, string | undefined>();

  constructor(
    private readonly open: OpenConversation,
    private readonly onFetched: () => void,
  ) {}

  filename(upload: string): string | undefined {
    const { client, session } = this.open;
    const fetch = async (): Promise<string> =>
      (await client.getRecord(session.conversation, 'upload', upload)).filename;
    return this.lookUp(upload, fetch, 'an attachment');
  }

  /** Only its author may read a prompt before it runs. */
  promptText({ actor, frozenPayload }: QueueItem): string | undefined {
    const { client, session } = this.open;
    if (actor !== session.state.grant?.actor) return `a prompt from ${actor}`;
    const fetch = async (): Promise<string> =>
      (await client.getRecord(session.conversation, 'frozenPayload', frozenPayload)).text;
    return this.lookUp(frozenPayload, fetch, 'a prompt of yours');
  }

  private lookUp(id: string, fetch: () => Promise<string>, fallback: string): string | undefined {
    if (!this.known.has(id)) {
      this.known.set(id, undefined);
      void fetch()
        .catch(() => fallback)
        .then((text) => this.known.set(id, text))
        .then(this.onFetched);
    }
    return this.known.get(id);
  }
}
