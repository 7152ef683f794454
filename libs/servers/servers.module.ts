import { SubjectModule } from '../event-sourcing/index.js';
import { Freshness } from './freshness.js';
import { PeerWatch } from './peer-watch.js';
import { Servers } from './servers.js';

@SubjectModule(Servers, Freshness, PeerWatch)
export class ServersModule {}
