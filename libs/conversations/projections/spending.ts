import { Injectable } from '@nestjs/common';
import { chargeOf, spentBy, type Spent } from '../../contracts/index.js';
import { on, onErased, Projection, ReadModel, States } from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/decider.js';
import type { CapReached } from '../domain/runs/budget.js';
import { capOf, CAPS_STREAM, capStreams, type CapEvent, type Caps } from '../domain/state/daily-caps.js';

@Projection({ name: 'caps', version: 1 })
export class CapSettings extends States<Caps, CapEvent> {
  readonly decider = capStreams;

  get present(): Caps {
    return this.find(CAPS_STREAM) ?? capStreams.initial;
  }
}

/** What each person's agents have spent on each day, in UTC. The caps go by this, and not by the usage report. */
@Projection({
  name: 'daily-spending',
  version: 2,
  tables: `CREATE TABLE daily_spending (
    day TEXT, person TEXT, conversation TEXT, costUsd REAL NOT NULL, unpricedTokens INTEGER NOT NULL,
    PRIMARY KEY (day, person, conversation)
  ) WITHOUT ROWID;`,
  stopsStreams: true,
})
export class DailySpending extends ReadModel {
  readonly reads = [
    on(conversationStreams, ({ id, events, after: { payer }, at }) => {
      for (const event of events)
        if (event.type === 'usage-measured') this.add(id, payer, at, spentBy(event.usage));
    }),
    onErased(
      (id) => this.sql.run('DELETE FROM daily_spending WHERE conversation = ?', id),
      ({ source, id, actor, at, ...spent }) => source === 'conversation' && this.add(id, actor, at, spent),
    ),
  ];

  /** One person's or, with null, everyone's. */
  today(person: string | null): Spent {
    const sql = `SELECT total(costUsd) AS costUsd, total(unpricedTokens) AS unpricedTokens
      FROM daily_spending WHERE day = ? AND person = coalesce(?, person)`;
    return this.sql.get(sql, dayOf(new Date().toISOString()), person) as Spent;
  }

  spendersToday(): string[] {
    return this.sql.column(
      'SELECT DISTINCT person FROM daily_spending WHERE day = ?',
      dayOf(new Date().toISOString()),
    );
  }

  private add(id: string, payer: string, at: string, { costUsd, unpricedTokens }: Spent): void {
    this.sql.run(
      `INSERT INTO daily_spending VALUES (@day, @payer, @id, @costUsd, @unpricedTokens) ON CONFLICT DO UPDATE
      SET costUsd = costUsd + @costUsd, unpricedTokens = unpricedTokens + @unpricedTokens`,
      { day: dayOf(at), payer, id, costUsd, unpricedTokens },
    );
  }
}

function dayOf(time: string): string {
  return time.slice(0, 10);
}

/** Joins the caps to the spending, which no projection can do by itself. */
@Injectable()
export class CapWatch {
  constructor(
    private readonly caps: CapSettings,
    private readonly spending: DailySpending,
  ) {}

  readonly reached: CapReached = (person) => {
    const { present } = this.caps;
    const isReached = (cap: number | null, by: string | null): boolean =>
      cap !== null && chargeOf(this.spending.today(by)) >= cap;
    if (isReached(present.installation, null)) return 'installation-cap-reached';
    return isReached(capOf(present, person), person) ? 'person-cap-reached' : undefined;
  };
}
