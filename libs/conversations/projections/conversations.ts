import { Actor, type Capability, type Grant } from '../../contracts/index.js';
import {
  on,
  Projection,
  Roster,
  Sql,
  States,
  type Folded,
  type ProjectedStep,
  type Reader,
} from '../../event-sourcing/index.js';
import { isMove } from '../domain/access/connections.js';
import { noSuchConversation, requireCapable, requireCreatorOrAdmin } from '../domain/access/grants.js';
import { conversationStreams } from '../domain/decider.js';
import { isDormant } from '../domain/runs/due-commands.js';
import {
  allowRuleStreams,
  ruleStreamOf,
  type AllowRuleEvent,
  type HeldRule,
} from '../domain/state/allow-rules.js';
import type { Conversation } from '../domain/state/conversation.js';
import { isStreamedText, type ConversationEvent } from '../domain/state/events.js';
import { activeGrant } from '../domain/state/queries.js';
import { sharesFolder } from '../domain/turns/checkout.js';
import { CrowdTable, type Snapshot } from './tables/crowd-table.js';

/** A conversation at one revision of its stream. */
export interface Revised {
  conversation: Conversation;
  revision: number;
}

export type ConversationStep = ProjectedStep<Conversation | null, ConversationEvent>;

@Projection({ name: 'conversations', version: 4, tables: CrowdTable.SQL })
export class Conversations extends States<Conversation | null, ConversationEvent> {
  readonly decider = conversationStreams;
  override isMinor = isStreamedText;
  protected override hasPendingWork = (snapshot: Snapshot): boolean =>
    snapshot.hasCrowd ?? !isDormant(snapshot);
  protected override isAtRest = (state: Conversation | null): boolean => state?.binding.state === 'stopped';
  protected override missing = noSuchConversation;

  /** Like the snapshots, it is read while this projection is rebuilt. */
  private readonly crowds = new CrowdTable(
    new Sql(this.status.store.database, { onDamage: this.status.store.onDamage }),
  );
  private readonly ownReads = [
    ...super.reads,
    on(conversationStreams, ({ id, before, state }) => this.crowds.write(id, before, state)),
  ];

  private findRunning?: () => Conversation[];

  override get reads(): Reader[] {
    return this.ownReads;
  }

  override saveSnapshot(step: ConversationStep): void {
    super.saveSnapshot({ ...step, state: this.crowds.snapshotOf(step.state) });
  }

  override lastReadable(id: string): Folded<Conversation | null> | undefined {
    const folded: Folded<Snapshot | null> | undefined = super.lastReadable(id);
    return folded?.state?.hasCrowd ? { ...folded, state: this.crowds.whole(folded.state) } : folded;
  }

  revised(id: string): Revised | undefined {
    const folded = this.latest(id);
    return folded?.state ? { conversation: folded.state, revision: folded.head.revision } : undefined;
  }

  /** To one who may not observe it, there is no such conversation. One who lacks a needed capability is forbidden. */
  observedBy({ id: actor }: { id: string }, id: string, ...needed: Capability[]): Conversation {
    return requireCapable(this.find(id), actor, needed, new Date().toISOString());
  }

  ownedBy(caller: Actor, id: string): Conversation {
    return requireCreatorOrAdmin(this.find(id), caller, new Date().toISOString());
  }

  /** The others whose agents run in its folder. */
  sharingFolderWith(conversation: Conversation): Conversation[] {
    return this.running().filter((other) => sharesFolder(conversation, other));
  }

  /** Those whose agents are not stopped. */
  running(): Conversation[] {
    return (this.findRunning ??= this.tracking(({ binding }) => binding.state !== 'stopped'))();
  }

  /**
   * Finds the few of which something holds that is pending work. All that have any can be many, since a grant that
   * will expire is enough.
   */
  tracking(holds: (conversation: Conversation) => boolean): () => Conversation[] {
    const load = (ids: Iterable<string>): Conversation[] =>
      [...ids].flatMap((id) => this.find(id) ?? []).filter(holds);
    const ids = new Set(load(this.withPendingWork()).map(({ id }) => id));
    this.changes.subscribe(({ id, state }) => (holds(state) ? ids.add(id) : ids.delete(id)));
    return () => load(ids);
  }

  /** What the actor may do in it now, if anything. */
  grantOf(actor: string, id: string): Grant | undefined {
    const conversation = this.find(id);
    return conversation && activeGrant(conversation, actor, new Date().toISOString());
  }
}

/** For a projection that shows nothing of who comes and goes. */
export function onActivity(read: (step: ConversationStep) => void): Reader {
  return on(conversationStreams, (step) => (step.events.every(isMove) ? undefined : read(step)));
}

@Projection({ name: 'allow-rules', version: 1 })
export class AllowRules extends Roster<HeldRule[], AllowRuleEvent> {
  readonly decider = allowRuleStreams;

  /** Its own, then its workspace's. A stream that cannot be read allows nothing. */
  of({ id, binding: { scope } }: Conversation): HeldRule[] {
    return [id, null].flatMap(
      (conversation) => this.find(ruleStreamOf({ workspace: scope.workspace, conversation })) ?? [],
    );
  }
}
