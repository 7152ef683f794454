import { hostname } from 'node:os';
import { Inject } from '@nestjs/common';
import { Mutex } from 'async-mutex';
import { differences } from '../../libs/agent-host/index.js';
import { Routes, type Handlers } from '../../libs/api/index.js';
import { DecklogError, ReloadOutcome, type Host } from '../../libs/contracts/index.js';
import { within } from '../../libs/contracts/outages.js';
import type { Metadata } from '../../libs/event-sourcing/index.js';
import { Agents, BUILT_IN_HOST, Hosts } from '../../libs/hosts/index.js';
import { loadWebhooks, Webhooks } from '../../libs/inbox/index.js';
import { Servers } from '../../libs/servers/index.js';
import { Settings } from '../../libs/settings/index.js';

/** A host that does not answer must not hold up every later reload. */
const PATIENCE_MS = 30_000;

type Applied = Omit<ReloadOutcome, 'name' | 'problem'>;

/** Each host has a file of its own, so each takes it whole or not at all, whatever the others do. */
@Routes()
export class ReloadRoutes {
  private readonly reloads = new Mutex();

  constructor(
    private readonly hosts: Hosts,
    private readonly servers: Servers,
    private readonly agents: Agents,
    private readonly webhooks: Webhooks,
    private readonly settings: Settings,
    @Inject(BUILT_IN_HOST) private readonly builtIn: Host | null,
  ) {}

  readonly handlers: Handlers = {
    'POST reload': ({ caller, body }) =>
      this.reloads.runExclusive(async () => ({ items: await this.reload(caller.metadata, body.host) })),
  };

  private async reload(metadata: Metadata, only: string | undefined): Promise<ReloadOutcome[]> {
    const known = this.hosts.offerings();
    if (only && !known.some(({ host }) => host === only))
      throw new DecklogError('not_found', 'There is no such host.');
    const others = known.filter(
      ({ host, connected }) => host !== this.builtIn?.id && (only ? host === only : connected),
    );
    const outcomes = await Promise.all([
      ...(!only || only === this.builtIn?.id
        ? [outcomeOf(`${hostname()} (server)`, this.reloadOwn(metadata))]
        : []),
      ...others.map(({ host, name }) => outcomeOf(name, this.reloadHost(host, metadata))),
    ]);
    await this.servers.record(
      this.servers.self.id,
      () => [{ type: 'configuration-reloaded', outcomes }],
      metadata,
    );
    return outcomes;
  }

  /** The webhooks are in the same file as the built-in host's settings, so they are read first and applied last. */
  private async reloadOwn(metadata: Metadata): Promise<Applied> {
    const webhooks = await loadWebhooks(this.settings, process.env);
    const applied = this.builtIn
      ? await this.reloadHost(this.builtIn.id, metadata)
      : { changes: [], awaitingRestart: [] };
    const changes = [...applied.changes, ...differences('webhook', this.webhooks.configs, webhooks)];
    await this.webhooks.use(webhooks);
    return { ...applied, changes };
  }

  private async reloadHost(id: string, metadata: Metadata): Promise<Applied> {
    const applied = await within(PATIENCE_MS, this.hosts.reload(id, metadata));
    if (!applied)
      throw new DecklogError(
        'unavailable',
        'The host did not answer in time, and may yet reload.',
        'Try again.',
      );
    await this.agents.settle(id);
    return applied;
  }
}

function outcomeOf(name: string, applying: Promise<Applied>): Promise<ReloadOutcome> {
  return applying.then(
    (applied) => ({ name, ...applied, problem: null }),
    (error: unknown) => {
      const { message, suggestion = '' } = error as DecklogError;
      return {
        name,
        changes: [],
        awaitingRestart: [],
        problem: `${message.replace(/\.?$/, '.')} ${suggestion}`.trim(),
      };
    },
  );
}
