// The rules in one object, so that a test can put a broken one in place of any.
export * from '../../libs/conversations/domain/approvals/approvals.js';
export * from '../../libs/conversations/domain/catalogue/catalogue.js';
export * from '../../libs/conversations/domain/control/connections.js';
export * from '../../libs/conversations/domain/conversation-streams.js';
export * from '../../libs/conversations/domain/grants/grants.js';
export * from '../../libs/conversations/domain/records/held-records.js';
export * from '../../libs/conversations/domain/requests/admission.js';
export * from '../../libs/conversations/domain/requests/admitted.js';
export * from '../../libs/conversations/domain/requests/client-view.js';
export * from '../../libs/conversations/domain/runs/duties.js';
export * from '../../libs/conversations/domain/runs/effects.js';
export * from '../../libs/conversations/domain/runs/observations.js';
export * from '../../libs/conversations/domain/runs/recovery.js';
export * from '../../libs/conversations/domain/stops/conclude-stop.js';
export * from '../../libs/conversations/domain/queue/queue.js';
