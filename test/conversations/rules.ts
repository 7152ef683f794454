// The rules in one object, so that a test can put a broken one in place of any.
export * from '../../libs/conversations/domain/access/connections.js';
export * from '../../libs/conversations/domain/access/control.js';
export * from '../../libs/conversations/domain/access/grants.js';
export * from '../../libs/conversations/domain/decider.js';
export * from '../../libs/conversations/domain/lifecycle/lifecycle.js';
export * from '../../libs/conversations/domain/prompts/queue.js';
export * from '../../libs/conversations/domain/requests/admission.js';
export * from '../../libs/conversations/domain/runs/due-commands.js';
export * from '../../libs/conversations/domain/runs/effects.js';
export * from '../../libs/conversations/domain/runs/observations.js';
export * from '../../libs/conversations/domain/runs/runs.js';
export * from '../../libs/conversations/domain/state/request.js';
export * from '../../libs/conversations/domain/stops/conclude-stop.js';
export * from '../../libs/conversations/domain/turns/approvals.js';
export * from '../../libs/conversations/projections/feed/records.js';
export * from '../../libs/conversations/projections/views.js';
