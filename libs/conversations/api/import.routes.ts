import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { ImportOutline } from '../../contracts/imports.js';
import { requireImport } from '../domain/lifecycle/imports.js';
import { ChatFeed } from '../projections/chat-feed.js';
import { Conversations } from '../projections/conversations.js';
import { sourceEpochOf } from '../projections/pages.js';
import { Continuations } from './continuations.js';
import { ConversationList } from './conversation-list.js';
import { ImportIntake } from './import-intake.js';

@Routes()
export class ImportRoutes {
  constructor(
    private readonly intake: ImportIntake,
    private readonly continuations: Continuations,
    private readonly conversations: Conversations,
    private readonly feed: ChatFeed,
    private readonly list: ConversationList,
  ) {}

  readonly handlers: Handlers = {
    'POST imports': ({ caller, body }) => this.intake.begin(caller, body),
    'POST imports/:id/blobs/:name': ({ caller, id, name, body }) =>
      this.intake.storeChunk(caller, id, name, body).then(() => ({})),
    'POST imports/:id/batches': ({ caller, id, body }) => this.intake.addBatch(caller, id, body),
    'GET conversations/:id/outline': ({ caller, id }) => this.outline(caller, id),
    'POST conversations/:id/continuation': ({ caller, id, body }) =>
      this.continuations.begin(caller, id, body).then(() => this.list.onceStarted(id, caller.id)),
  };

  private outline(caller: Caller, id: string): ImportOutline {
    const { imports } = this.feed;
    const conversation = this.conversations.observedBy(caller, id);
    const visible = (relative: string | undefined): ImportOutline['subagents'] => {
      const item = relative === undefined ? null : this.list.grantedItem(relative, caller.id);
      return item ? [{ conversation: item.conversation, title: item.title }] : [];
    };
    return {
      sourceEpoch: sourceEpochOf(conversation, this.feed.of(id)),
      continued: requireImport(conversation).continued,
      branches: imports.branchesOf(id),
      parent: visible(imports.parentOf(id))[0] ?? null,
      subagents: imports.subagentsOf(id).flatMap(visible),
    };
  }
}
