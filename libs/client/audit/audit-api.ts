import type { Withholding } from '../../contracts/index.js';
import { callForJson } from '../http/transport.js';
import type { ClientOptions } from '../options.js';

/** The routes for admins who hide secrets and examine the log. A client has them as `client.audit`. */
export class AuditApi {
  constructor(private readonly options: ClientOptions) {}

  /** Withholding a secret again gives the first withholding. */
  withhold(secret: string, reason?: string): Promise<Withholding> {
    return callForJson(this.options, { method: 'POST', path: ['withholdings'], body: { secret, reason } });
  }

  async listWithholdings(): Promise<Withholding[]> {
    return (await callForJson<{ items: Withholding[] }>(this.options, { path: ['withholdings'] })).items;
  }

  liftWithholding(id: string): Promise<Withholding> {
    return callForJson(this.options, { method: 'DELETE', path: ['withholdings', id] });
  }
}
