import type { SessionState } from '../../../../libs/client/index.js';
import { modelRevision, percentFull } from '../../../../libs/client/session/commands.js';
import { QueueItem } from '../../../../libs/contracts/chat/prompts.js';
import { ConversationModel } from '../../../../libs/contracts/models.js';
import type { OpenConversation } from '../open-conversation.js';

/** Text that records only refer to. Each gives `undefined` until it has been fetched. */
export class Lookups {
  private readonly known = new Map<string, string | undefined>();
  private readonly fetchers = new Map<string, () => Promise<string>>();

  private gauge = { revision: '', text: '' };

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

  /** The model and how full its context is, as they were last heard of. */
  model(state: SessionState): string {
    const { client, session } = this.open;
    const revision = modelRevision(state);
    if (revision !== this.gauge.revision) {
      this.gauge.revision = revision;
      const note = (model: ConversationModel): void => {
        if (revision !== this.gauge.revision) return;
        this.gauge.text = `${model.model}${model.context ? `, context ${percentFull(model)}%` : ''}`;
        this.onFetched();
      };
      client.getModel(session.conversation).then(note, () => undefined);
    }
    return this.gauge.text;
  }

  /** Asks for each again, and tells whether any is not as it was. */
  async refresh(): Promise<boolean> {
    const earlier = new Map(this.known);
    for (const [id, fetch] of this.fetchers) this.known.set(id, await fetch());
    return [...earlier].some(([id, text]) => text !== undefined && text !== this.known.get(id));
  }

  private lookUp(id: string, fetch: () => Promise<string>, fallback: string): string | undefined {
    if (!this.fetchers.has(id)) {
      const fetcher = (): Promise<string> => fetch().catch(() => fallback);
      this.fetchers.set(id, fetcher);
      void fetcher()
        .then((text) => this.known.set(id, text))
        .then(this.onFetched);
    }
    return this.known.get(id);
  }
}
