#!/usr/bin/env node
// No static import: the bundler could put here what other chunks need.
void import('./program.js').then(({ runProgram }) => runProgram());
