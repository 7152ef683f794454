import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { filter } from 'rxjs';
import type { Caller, ProjectionSource } from '../../api/index.js';
import {
  DEFAULT_PAGE_ENTRIES,
  isolationFor,
  MAX_PAGE_ITEMS,
  requirePermitted,
  type CatalogueItem,
  type ConversationStatus,
  type DraftListing,
} from '../../contracts/index.js';
import type { AnswerOf, BodyOf, QueryOf } from '../../contracts/routes/index.js';
import { findableText, wordsSought } from '../../contracts/title-words.js';
import {
  BlobStore,
  CursorHorizon,
  decodeCursor,
  encodeCursor,
  Projector,
} from '../../event-sourcing/index.js';
import { Placements } from '../../hosts/index.js';
import { WithheldSecrets } from '../../withholding/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { noSuchConversation } from '../domain/access/grants.js';
import { createConversation } from '../domain/lifecycle/lifecycle.js';
import { activeGrant } from '../domain/state/queries.js';
import { Conversations } from '../projections/conversations.js';
import { Listings, type Listing } from '../projections/listings.js';
import { readDraftListing } from '../projections/pages.js';
import { Statuses } from '../projections/statuses.js';
import { listItem } from '../projections/views.js';

const NEWEST = Number.MAX_SAFE_INTEGER;

/** Starts conversations, and lists them as each actor may see them. */
@Injectable()
export class ConversationList {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly listings: Listings,
    private readonly statuses: Statuses,
    private readonly placements: Placements,
    private readonly blobs: BlobStore,
    private readonly withheld: WithheldSecrets,
    private readonly projector: Projector,
    private readonly horizon: CursorHorizon,
  ) {}

  async create(
    caller: Caller,
    { seat, workspace, title, budget, planning, ...asked }: BodyOf<'POST conversations'>,
  ): Promise<CatalogueItem> {
    const id = randomUUID();
    const placement = await this.placements.require(caller, seat, workspace);
    const [{ ref }, isolation] = [asked, isolationFor(placement.workspace, asked)];
    if (ref) await this.placements.requireRef(caller, workspace, ref);
    const choice = requirePermitted(placement.seat, asked);
    await this.placements.withRoom(placement, id, () =>
      this.commands.begin(id, caller.metadata, (context) =>
        createConversation(
          { id, creator: caller.id, title, budget, planning, isolation, start: { ref }, choice, placement },
          context,
        ),
      ),
    );
    return this.onceStarted(id, caller.id);
  }

  /** Resolves once the harness is ready, or has failed and been stopped. */
  async onceStarted(id: string, actor: string): Promise<CatalogueItem> {
    await this.conversations.until(
      id,
      ({ binding }) => binding.state !== 'reserved' && binding.state !== 'stopping',
    );
    return this.item(id, actor);
  }

  /** Does not check access: to one who has no grant, the item says `denied`. */
  item(id: string, actor: string): CatalogueItem {
    const latest = this.conversations.revised(id);
    if (!latest) throw noSuchConversation();
    return listItem(latest.conversation, {
      actor,
      revision: latest.revision,
      at: new Date().toISOString(),
    });
  }

  grantedItem(id: string, actor: string): CatalogueItem | null {
    const latest = this.conversations.revised(id);
    const at = new Date().toISOString();
    return latest && activeGrant(latest.conversation, actor, at)
      ? listItem(latest.conversation, { actor, revision: latest.revision, at })
      : null;
  }

  page(
    actor: string,
    { cursor, limit = DEFAULT_PAGE_ENTRIES, q = '', order, ...only }: QueryOf<'GET conversations'>,
  ): AnswerOf<'GET conversations'> {
    const [archived, words] = [only.archived === 'true', wordsSought(q)];
    const wanted = { archived, running: only.running === 'true', byActivity: order === 'activity', words };
    const owner = { actor, purpose: (archived ? 'archive' : 'catalogue') + (order ?? ''), stream: '$all' };
    const from = cursor
      ? decodeCursor(cursor, owner, order ? NEWEST : 0)
      : { snapshot: NEWEST, offset: NEWEST };
    const items: CatalogueItem[] = [];
    let nextCursor: string | null = null;
    for (const { id, ...place } of this.listings.newest(actor, wanted, from)) {
      const item = this.grantedItem(id, actor);
      // The table only nominates, since its titles may hold a secret that is withheld.
      const text = item && q && findableText(this.withheld.mask.text(item.title), item.scope.workspace);
      if (!item || !words.every((word) => text?.includes(word))) continue;
      if (items.length === limit) {
        nextCursor = encodeCursor(owner, place);
        break;
      }
      items.push(item);
    }
    const statuses: Record<string, ConversationStatus> = {};
    for (const { conversation } of items) {
      const status = this.statuses.find(conversation);
      if (status) statuses[conversation] = status;
    }
    return {
      items,
      statuses,
      nextCursor,
      position: this.horizon.forClients(this.projector.reached),
    };
  }

  /** The `catalogue` or the `drafts` of `/ws`. */
  source(listing: Listing, actor: string): ProjectionSource {
    return {
      changes: this.listings.changes.pipe(
        filter((change) => change.listing === listing && change.actor === actor),
      ),
      nextChange: (after) => this.listings.nextChange(listing, actor, after),
      presentValue: (id) => (listing === 'drafts' ? this.drafts(id, actor) : this.grantedItem(id, actor)),
      ...(listing === 'catalogue' && { statusOf: (id) => this.statuses.find(id) }),
    };
  }

  private async drafts(id: string, actor: string): Promise<DraftListing | null> {
    if (this.listings.draftsRevision(id, actor) === 0) return null;
    if (!this.conversations.grantOf(actor, id)?.capabilities.includes('draft')) return null;
    return readDraftListing(this.listings, this.blobs, this.conversations.require(id), {
      actor,
      cursor: null,
      limit: MAX_PAGE_ITEMS,
    });
  }
}
