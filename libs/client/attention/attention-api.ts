import type { AttentionItem, AttentionPage, WebhookStatus } from '../../contracts/index.js';
import { HttpApi } from '../http/http-api.js';
import { callForJson } from '../http/transport.js';

/** With the revision that was shown, anything newer about the same subject stays in the inbox. */
export type ShownItem = Pick<AttentionItem, 'id'> & { revision?: number };

/** The routes under `/api/v1/attention` and `/api/v1/webhooks`. */
export class AttentionApi extends HttpApi {
  /** What waits for you, newest first. */
  listAttention(query: { cursor?: string | null; limit?: number } = {}): Promise<AttentionPage> {
    return callForJson(this.options, { path: ['attention'], query: { ...query } });
  }

  /** Clears a finished or failed item, and leaves any other. Says whether it cleared one. */
  markAttentionSeen(item: ShownItem): Promise<boolean> {
    return this.clear('seen', item);
  }

  /** Clears an item of any kind. Says whether it cleared one. */
  dismissAttention(item: ShownItem): Promise<boolean> {
    return this.clear('dismiss', item);
  }

  async listWebhooks(): Promise<WebhookStatus[]> {
    return (await callForJson<{ items: WebhookStatus[] }>(this.options, { path: ['webhooks'] })).items;
  }

  private async clear(way: 'seen' | 'dismiss', { id, revision }: ShownItem): Promise<boolean> {
    const request = { path: ['attention', id, way], query: { revision }, body: {} };
    return (await callForJson<{ cleared: boolean }>(this.options, { method: 'POST', ...request })).cleared;
  }
}
