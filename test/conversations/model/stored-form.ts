import { EMPTY_FEED, feedAfter } from '../../../libs/conversations/projections/feed/feed.js';
import { isDeepStrictEqual } from 'node:util';
import { LOG_FORMAT } from '../../../libs/event-log/index.js';
import { applyDecision } from '../../../libs/event-sourcing/index.js';
import { encodeEvent } from '../../../libs/event-sourcing/streams/decider.js';
import type { Scenario } from '../scenario.js';
import { hold } from './violation.js';

/** A snapshot is JSON. */
export const throughSnapshot = (state) => JSON.parse(JSON.stringify(state));

/** Folds the log from its JSON form, and goes through a stored snapshot after every few decisions. */
export function replay({ rules, log, state: live, events: announced }: Scenario, snapshotEvery: number) {
  const kind = rules.conversationStreams;
  const replayed = [];
  let [state, feed] = [kind.initial, EMPTY_FEED];
  log.forEach(({ at, events }, place) => {
    const stored = events.map((event) => {
      const { type, schemaVersion, data } = encodeEvent(kind, event);
      return JSON.parse(JSON.stringify({ type, data, metadata: { format: LOG_FORMAT, schemaVersion, at } }));
    });
    const step = applyDecision(kind, state, { stored, last: stored.at(-1) });
    const written = feedAfter(feed, step, at);
    replayed.push(...written.announced.map(({ event }) => event));
    [state, feed] = [step.state, written.feed];
    if (place % snapshotEvery !== 0) return;
    [state, feed] = throughSnapshot([state, feed]);
  });
  hold('replay equals live state', isDeepStrictEqual(state, live), { state, live });
  hold('replay equals live state', isDeepStrictEqual(replayed, announced), 'The events differ.');
}
