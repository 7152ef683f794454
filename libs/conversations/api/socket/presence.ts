import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { auditTime, connect, filter, finalize, map, merge, share, type Observable } from 'rxjs';
import { Page } from '../../../contracts/index.js';
import type { Connection } from '../../../contracts/index.js';
import { findConnection, isCrowd, MAX_SMALL_GROUP } from '../../domain/access/connections.js';
import type { Conversation } from '../../domain/state/conversation.js';
import { ChatFeed, type ConversationChange } from '../../projections/chat-feed.js';
import { Conversations, type Revised } from '../../projections/conversations.js';
import type { AddressedRecord } from '../../projections/feed/records.js';

const CROWD_INTERVAL_MS = 1000;
const MAX_LISTED_PEOPLE = 20;

/** What an observer is sent in one go: a live decision, or a stretch of what it has missed. */
export interface Batch extends ConversationChange {
  page?: Page;
  /** Not set on a live decision, whose records are all that changed through its revision. */
  missed?: true;
}

/** Brings an observer's presence up to date, and nothing else. */
export function presenceBatch(latest: Revised): Batch {
  return { ...latest, records: [], events: [], minor: true, missed: true };
}

/** The live changes of each conversation. All that come and go in a crowd within a second are one of them. */
@Injectable()
export class LiveBatches {
  private readonly watched = new Map<string, Observable<Batch>>();

  constructor(
    private readonly feed: ChatFeed,
    private readonly conversations: Conversations,
  ) {}

  of(id: string): Observable<Batch> {
    const batches =
      this.watched.get(id) ??
      this.feed.changesOf(id).pipe(
        connect((changes) =>
          merge(
            changes.pipe(filter((change) => !isMoveInCrowd(change))),
            changes.pipe(
              filter(isMoveInCrowd),
              auditTime(CROWD_INTERVAL_MS),
              map((last) => presenceBatch(this.conversations.revised(id) ?? last)),
            ),
          ),
        ),
        finalize(() => this.watched.delete(id)),
        share(),
      );
    this.watched.set(id, batches);
    return batches;
  }
}

function isMoveInCrowd({ minor, conversation, records, events }: ConversationChange): boolean {
  if (minor || !isCrowd(conversation) || events.length > 0) return false;
  return records.every(({ record }) => record.kind === 'connection');
}

/** The connections that one observer has been told of. It is told of every later change to these. */
export class Presence {
  private readonly told = new Map<string, Connection>();
  private toldFrom: Connection[] | undefined;
  /** How many are connected, in a crowd. */
  people: number | null = null;

  constructor(private readonly own: string) {}

  /** The batch's records, with the connections that this observer should now be sent in place of those that changed. */
  recordsOf({ conversation, records }: Batch): AddressedRecord[] {
    if (records.length === 0 && conversation.connections === this.toldFrom) return records;
    const ofKind = (kind: string): AddressedRecord[] => records.filter(({ record }) => record.kind === kind);
    const changed = ofKind('connection').map(({ record }) => record as Connection);
    return [
      ...ofKind('grant'),
      ...this.news(conversation, changed).map((record) => ({ record, owner: null })),
      ...records.filter(({ record: { kind } }) => kind !== 'grant' && kind !== 'connection'),
    ];
  }

  private news(conversation: Conversation, changed: Connection[]): Connection[] {
    const { connections, binding } = conversation;
    if (connections === this.toldFrom && changed.length === 0) return [];
    const crowd = isCrowd(conversation) ? crowdOf(connections) : undefined;
    [this.toldFrom, this.people] = [connections, crowd?.people ?? null];

    const present = new Map<string, Connection>();
    for (const [id, last] of this.told)
      present.set(id, findConnection(conversation, id) ?? { ...last, state: 'revoked' });
    // One that ended while a returning observer was away is in no state any more.
    for (const one of changed)
      if (one.state === 'revoked' && (!crowd || present.has(one.id))) present.set(one.id, one);
    const listed = (crowd?.listed ?? connections).map(({ id }) => id);
    for (const id of [...present.keys(), ...listed, this.own, binding.controllerConnection ?? '']) {
      const connection = findConnection(conversation, id);
      if (connection) present.set(id, connection);
    }

    const news = [...present.values()].filter((one) => !isDeepStrictEqual(one, this.told.get(one.id)));
    for (const one of news) {
      if (one.state === 'revoked') this.told.delete(one.id);
      else this.told.set(one.id, one);
    }
    return news;
  }
}

const crowds = new WeakMap<Connection[], { people: number; listed: Connection[] }>();

/** Nobody's many sockets can hide another person. Every observer asks this of the same list. */
function crowdOf(connections: Connection[]): { people: number; listed: Connection[] } {
  let crowd = crowds.get(connections);
  if (crowd) return crowd;
  const connected = connections.filter(({ state }) => state === 'connected');
  const firsts = new Map<string, Connection>();
  for (const one of connected) if (!firsts.has(one.actor)) firsts.set(one.actor, one);
  const listed =
    connected.length <= MAX_SMALL_GROUP ? connected : [...firsts.values()].slice(0, MAX_LISTED_PEOPLE);
  crowds.set(connections, (crowd = { people: firsts.size, listed }));
  return crowd;
}
