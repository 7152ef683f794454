// Writes the present version's folder in kept/: its public surface, a log with every type of fact, and what that log reads as.
import { mkdirSync, writeFileSync } from 'node:fs';
import { keptFile, VERSION } from './kept.js';
import { eventTypesMissingFrom } from './log/fact-types.js';
import { serverOn, takeReadings } from './log/readings.js';
import { writeLog } from './log/write-log.js';
import { serialise } from './surface/surface.js';
import { presentSurfaces } from './surface/surfaces.js';

/** Listed here and not as tags, which a clone can lack. */
const RELEASED = ['0.1.0', '0.1.1'];

if (RELEASED.includes(VERSION)) {
  console.error(
    `${VERSION} is released, so what is kept of it stays. Raise the version in package.json first.`,
  );
  process.exit(1);
}

const { log, guestToken } = await writeLog();
const logFile = keptFile(VERSION, 'log.db');
mkdirSync(keptFile(VERSION, ''), { recursive: true });
writeFileSync(logFile, log);

const server = await serverOn(logFile);
try {
  const readings = await takeReadings(server, logFile, guestToken);
  writeFileSync(keptFile(VERSION, 'readings.json'), `${JSON.stringify(readings, null, 1)}\n`);
  for (const [name, surface] of Object.entries(await presentSurfaces(server.url)))
    writeFileSync(keptFile(VERSION, `${name}.json`), serialise(surface));
} finally {
  await server.dispose();
}
console.log(`Wrote ${keptFile(VERSION, '')}`);

const missing = await eventTypesMissingFrom([logFile]);
if (missing.length > 0) {
  console.error(`Add a scene to test/compatibility/log for each of these facts:\n${missing.join('\n')}`);
  process.exitCode = 1;
}
