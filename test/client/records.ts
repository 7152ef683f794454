const createdAt = '2026-01-01T00:00:00.000Z';
export const target = { conversation: 'c', branch: 'b', execution: 'e', controllerGeneration: 1 };

/** Records with the fields that the client reads. */
const builder =
  (kind: string, defaults: object) =>
  (fields: object = {}) =>
    ({ version: 2, kind, createdAt, ...defaults, ...fields }) as never;

export const binding = builder('binding', {
  id: 'binding',
  scope: { host: 'h' },
  ...target,
  state: 'active',
  admission: 'open',
  controllerConnection: null,
  stop: null,
});
export const draft = builder('draft', {
  id: 'draft',
  revision: 1,
  state: 'unsent',
  attachments: [],
  recoveredFrom: null,
});
export const receipt = builder('receipt', { request: 'request', revision: 1, state: 'finished' });
export const queueItem = builder('queueItem', {
  id: 'item',
  request: 'request',
  revision: 1,
  state: 'queued',
});
export const upload = builder('upload', { id: 'upload', revision: 1, state: 'receiving', receivedBytes: 0 });
export const stop = builder('stop', { id: 'stop', request: 'request', target });
export const approval = builder('approval', { id: 'approval', state: 'pending' });
export const connection = builder('connection', { state: 'connected' });
export const page = builder('page', {
  branch: target.branch,
  entries: [],
  nextCursor: null,
  streamEpoch: 'epoch',
  throughSequence: 0,
});
export const entry = builder('entry', { role: 'assistant', request: null, part: 0, lastPart: true });
export const event = builder('event', {
  target,
  type: 'queue-changed',
  message: null,
  role: null,
  request: null,
  contentIndex: null,
  updateMode: 'none',
  content: [],
});
