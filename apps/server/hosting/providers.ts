import { Drains } from './drains.js';
import { Hosting } from './hosting.js';
import { HostsController } from './hosts.controller.js';
import { Hosts } from './hosts.js';
import { InventoryController } from './inventory.controller.js';
import { LiveRuns } from './live-runs.js';
import { ObservationIntake } from './observation-intake.js';
import { Placements } from './placements.js';
import { Reactor } from './reactor.js';
import { HostGateway } from './remote/host.gateway.js';
import { PeerWatch } from './servers/peer-watch.js';
import { PeerController } from './servers/peer.controller.js';
import { Servers } from './servers/servers.js';

/** Hosting and conversations need each other, so these are part of the conversations' module. */
export const HOSTING = {
  controllers: [InventoryController, HostsController, PeerController],
  providers: [
    Servers,
    PeerWatch,
    Hosts,
    LiveRuns,
    Placements,
    Drains,
    ObservationIntake,
    Reactor,
    HostGateway,
    Hosting,
  ],
  exports: [Servers, Hosts, LiveRuns, Placements, Drains],
};
