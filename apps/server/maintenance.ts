// The commands that run the projections with no server. Loading the root module registers them all.
import { acceptLog, rebuildReadModels } from '../../libs/operations/index.js';
import './app.module.js';

export { acceptLog, rebuildReadModels };
