import { DurableStreamTestServer } from '@durable-streams/server';

// With a data folder it keeps streams in files, and syncs each before it answers.
const server = new DurableStreamTestServer({ host: '127.0.0.1', port: 0, dataDir: process.argv[2] });
process.once('disconnect', () => process.exit());
process.send(await server.start());
