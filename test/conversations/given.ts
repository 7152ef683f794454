import { Scenario } from './scenario.js';

/** A step gives the reason for which it was refused, if it was. A list of steps is a step. */
export type Step = ((scenario: Scenario) => string | null | void) | Step[];

export function given(...steps: Step[]) {
  return new Story().when(...steps).expectAdmitted();
}

/** Expectations about refusals, events and events speak of the latest `when`. */
class Story {
  readonly scenario = new Scenario();
  private refusal = null;
  private since = { decisions: 0, events: 0 };

  when(...steps: Step[]) {
    this.since = { decisions: this.scenario.log.length, events: this.scenario.events.length };
    for (const step of steps.flat(Infinity)) {
      this.expectAdmitted();
      this.refusal = step(this.scenario) ?? null;
    }
    return this;
  }

  expectAdmitted() {
    return this.expectRefusal(null);
  }

  expectRefusal(reason: string | null) {
    expect(this.refusal).toBe(reason);
    this.refusal = null;
    return this;
  }

  expectThat(read: (scenario: Scenario) => unknown, expected: unknown) {
    this.expectAdmitted();
    expect({ value: read(this.scenario) }).toMatchObject({ value: expected });
    return this;
  }

  expectLatest(kind: string, fields: object) {
    return this.expectThat((scenario) => scenario.latest(kind), fields);
  }

  /** The present state of each record of the kind. */
  expectStates(kind: string, states: string[]) {
    return this.expectThat((scenario) => scenario.all(kind).map(({ state }) => state), states);
  }

  /** The states that the newest record of the kind has gone through. */
  expectPath(kind: string, states: string[]) {
    const { id } = this.scenario.latest(kind);
    const path = this.scenario.history
      .filter((record) => record.id === id && record.kind === kind)
      .map(({ state }) => state);
    return this.expectThat(() => path.filter((state, place) => state !== path[place - 1]), states);
  }

  expectDrafts(actor: string, texts: string[]) {
    const drafts = this.scenario
      .all('draft')
      .filter((draft) => draft.actor === actor && draft.state === 'unsent');
    return this.expectThat(() => drafts.map(({ text }) => text), texts);
  }

  expectEvents(types: string[]) {
    return this.expectThat(({ events }) => events.slice(this.since.events).map(({ type }) => type), types);
  }

  expectNothingStored() {
    return this.expectThat(({ log }) => log.slice(this.since.decisions), []);
  }

  expectPending(...effects: object[]) {
    return this.expectThat(
      ({ rules, state, host }) => rules.pendingEffects(state, host.incarnation),
      effects,
    );
  }
}
