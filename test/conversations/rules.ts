// The rules in one object, so that a test can put a broken one in place of any.
export * from '../../libs/conversations/approvals/approvals.js';
export * from '../../libs/conversations/catalogue/catalogue.js';
export * from '../../libs/conversations/control/connections.js';
export * from '../../libs/conversations/conversation-streams.js';
export * from '../../libs/conversations/grants/grants.js';
export * from '../../libs/conversations/records/held-records.js';
export * from '../../libs/conversations/requests/admission.js';
export * from '../../libs/conversations/requests/admitted.js';
export * from '../../libs/conversations/requests/client-view.js';
export * from '../../libs/conversations/runs/duties.js';
export * from '../../libs/conversations/runs/effects.js';
export * from '../../libs/conversations/runs/observations.js';
export * from '../../libs/conversations/runs/recovery.js';
export * from '../../libs/conversations/stops/conclude-stop.js';
export * from '../../libs/conversations/queue/queue.js';
