// A program of its own, since Jest cannot load the ES modules that the command imports.
import { presentSurfaces } from './surfaces.js';

console.log(JSON.stringify(await presentSurfaces(process.argv[2]!)));
