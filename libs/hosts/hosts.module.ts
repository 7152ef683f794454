import { SubjectModule } from '../event-sourcing/index.js';
import { HostGateway } from './api/host.gateway.js';
import { HostRoutes } from './api/hosts.routes.js';
import { Hosts } from './hosts.js';
import { Placements } from './placements.js';

@SubjectModule(Hosts, Placements, HostGateway, HostRoutes)
export class HostsModule {}
