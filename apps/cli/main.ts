#!/usr/bin/env node
// No static import: the bundler could put it here, and a chunk that needed it would wait for this await for ever.
const { runProgram } = await import('./program.js');
await runProgram();
