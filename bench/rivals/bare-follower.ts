import { connectEventStore } from '../../libs/event-log/open-event-log.js';

// The floor for a second server: it takes each event from the store's subscription, and drops it.
const log = await connectEventStore(process.argv[2]!);
const batches = log.follow(await log.head(), new AbortController().signal)[Symbol.asyncIterator]();
process.once('disconnect', () => process.exit());
process.send!(log.address);
while (!(await batches.next()).done);
