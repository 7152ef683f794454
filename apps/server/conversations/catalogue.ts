import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { requireIsolable, type CatalogueItem, type Isolation } from '../../../libs/contracts/index.js';
import {
  activeGrant,
  catalogueItem,
  createConversation,
  noSuchConversation,
} from '../../../libs/conversations/index.js';
import { decodeCursor, encodeCursor } from '../../../libs/event-sourcing/index.js';
import type { Caller } from '../access/access.guard.js';
import { Placements } from '../hosting/placements.js';
import { ReadModels } from '../storage/read-models.js';
import { ConversationCommands } from './conversation-commands.js';

export interface CataloguePage {
  items: CatalogueItem[];
  nextCursor: string | null;
}

interface Wanted {
  seat: string;
  workspace: string;
  title?: string;
  isolation?: Isolation;
}

@Injectable()
export class Catalogue {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly readModels: ReadModels,
    private readonly placements: Placements,
  ) {}

  /** Resolves once the harness is ready, or has failed and been stopped. */
  async create(
    caller: Caller,
    { seat, workspace, title, isolation = 'shared' }: Wanted,
  ): Promise<CatalogueItem> {
    const id = randomUUID();
    const placement = await this.placements.require(caller, seat, workspace);
    requireIsolable(placement.workspace, isolation);
    await this.placements.withRoom(placement, id, () =>
      this.commands.begin(id, caller.metadata, (context) =>
        createConversation({ id, creator: caller.id, title, isolation, placement }, context),
      ),
    );
    return this.onceStarted(id, caller.id);
  }

  async onceStarted(id: string, actor: string): Promise<CatalogueItem> {
    await this.readModels.conversations.until(
      id,
      ({ binding }) => binding.state !== 'reserved' && binding.state !== 'stopping',
    );
    return this.item(id, actor);
  }

  /** Does not check access: to one who has no grant, the item says `denied`. */
  item(id: string, actor: string): CatalogueItem {
    const latest = this.readModels.conversations.latest(id);
    if (!latest) throw noSuchConversation();
    return catalogueItem(latest.conversation, {
      actor,
      revision: latest.revision,
      at: new Date().toISOString(),
    });
  }

  grantedItem(id: string, actor: string): CatalogueItem | null {
    const conversation = this.readModels.conversations.latest(id)?.conversation;
    return conversation && activeGrant(conversation, actor, new Date().toISOString())
      ? this.item(id, actor)
      : null;
  }

  page(actor: string, archived: boolean, cursor: string, limit: number): CataloguePage {
    const owner = { actor, purpose: archived ? 'archive' : 'catalogue', stream: '$all' };
    const from = cursor ? decodeCursor(cursor, owner, 0).offset : Number.MAX_SAFE_INTEGER;
    const rows = this.readModels.conversations.listings.catalogue(actor, archived, from, limit + 1);
    const next = rows[limit];
    return {
      items: rows.slice(0, limit).flatMap(({ conversation }) => this.grantedItem(conversation, actor) ?? []),
      nextCursor: next ? encodeCursor(owner, { snapshot: 0, offset: next.listedAt }) : null,
    };
  }
}
