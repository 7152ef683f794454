// The commands that run the projections with no server. Loading the root module registers them all.
import './app.module.js';

export { acceptLog } from '../../libs/operations/losses/accept-log.js';
export { rebuildReadModels } from '../../libs/operations/storage/open-storage.js';
