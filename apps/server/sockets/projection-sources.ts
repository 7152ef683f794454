import { Injectable } from '@nestjs/common';
import { filter, map, mergeMap, type Observable } from 'rxjs';
import {
  MAX_PAGE_ITEMS,
  type Actor,
  type DraftListing,
  type ProjectionName,
} from '../../../libs/contracts/index.js';
import {
  activeGrant,
  readDraftListing,
  type Listing,
  type ListingChange,
} from '../../../libs/conversations/index.js';
import type { Position } from '../../../libs/event-log/index.js';
import { BlobStore } from '../../../libs/event-sourcing/index.js';
import { Inboxes } from '../attention/inboxes.js';
import { Catalogue } from '../conversations/catalogue.js';
import { executionSource } from '../executions/execution-source.js';
import { ReadModels } from '../storage/read-models.js';
import { taskSource } from '../tasks/task-source.js';

export interface ItemChange {
  id: string;
  position: Position;
}

/** One projection as one actor may see it. No two of its items change at the same position. */
export interface ProjectionSource {
  changes: Observable<ItemChange>;
  /** The item whose last change is the first after this position. */
  nextChange(after: Position): ItemChange | undefined;
  /** Its present value, or null if the actor may not see it. */
  presentValue(id: string): Promise<unknown>;
}

@Injectable()
export class ProjectionSources {
  constructor(
    private readonly readModels: ReadModels,
    private readonly catalogue: Catalogue,
    private readonly blobs: BlobStore,
    private readonly inboxes: Inboxes,
  ) {}

  open(projection: ProjectionName, viewer: Actor): ProjectionSource {
    const actor = viewer.id;
    switch (projection) {
      case 'catalogue':
        return {
          ...this.listing('catalogue', actor),
          presentValue: (id) => Promise.resolve(this.catalogue.grantedItem(id, actor)),
        };
      case 'executions':
        return executionSource(this.readModels.executions, viewer);
      case 'drafts':
        return { ...this.listing('drafts', actor), presentValue: (id) => this.draftListing(id, actor) };
      case 'attention':
        return this.inboxes.source(actor);
      case 'tasks':
        return taskSource(this.readModels.tasks, viewer.role);
    }
  }

  private listing(listing: Listing, actor: string): Omit<ProjectionSource, 'presentValue'> {
    const { projection, listings } = this.readModels.conversations;
    const itemOf = ({ conversation, position }: ListingChange): ItemChange => ({
      id: conversation,
      position,
    });
    return {
      changes: projection.changes.pipe(
        mergeMap((change) => change.listings),
        filter((change) => change.listing === listing && change.actor === actor),
        map(itemOf),
      ),
      nextChange: (after) => {
        const change = listings.nextChange(listing, actor, after);
        return change && itemOf(change);
      },
    };
  }

  private async draftListing(id: string, actor: string): Promise<DraftListing | null> {
    const { conversations } = this.readModels;
    const conversation = conversations.latest(id)?.conversation;
    if (
      !conversation ||
      !activeGrant(conversation, actor, new Date().toISOString())?.capabilities.includes('draft')
    )
      return null;
    return readDraftListing(conversations.listings, this.blobs, conversation, {
      actor,
      cursor: null,
      limit: MAX_PAGE_ITEMS,
    });
  }
}
