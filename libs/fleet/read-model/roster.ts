import type { EventLog } from '../../event-log/index.js';
import {
  StreamProjection,
  type DomainEvent,
  type ReadModelDatabase,
  type ReadModelSchema,
  type Decider,
} from '../../event-sourcing/index.js';

export const fleetSchema: ReadModelSchema = {
  name: 'fleet',
  version: 2,
  sql: 'CREATE TABLE fleet_members (category TEXT NOT NULL, id TEXT NOT NULL, UNIQUE (category, id));',
};

export interface RosterChange<Member> {
  id: string;
  before: Member | null;
  state: Member | null;
}

/** Every server, or every host, oldest first. They are few and asked after often, so they are kept in memory. */
export class Roster<Member, F extends DomainEvent> {
  readonly projection: StreamProjection<Member | null, F, RosterChange<Member>>;
  readonly members: ReadonlyMap<string, Member>;

  constructor(log: EventLog, database: ReadModelDatabase, kind: Decider<Member | null, F>) {
    const insert = database.prepare('INSERT OR IGNORE INTO fleet_members VALUES (?, ?)');
    this.projection = new StreamProjection(log, database, kind, {
      write({ id, before, state }) {
        insert.run(kind.category, id);
        return { id, before, state };
      },
    });

    const members = new Map<string, Member>();
    const remember = (id: string, state: Member | null | undefined): void => {
      if (state) members.set(id, state);
    };
    const stored = database.prepare<[string], string>(
      'SELECT id FROM fleet_members WHERE category = ? ORDER BY rowid',
    );
    for (const id of stored.pluck().all(kind.category)) remember(id, this.projection.latest(id)?.state);
    this.projection.changes.subscribe(({ id, state }) => remember(id, state));
    this.members = members;
  }
}
