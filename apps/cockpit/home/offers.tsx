import { Folder } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Seat, Workspace } from '../../../libs/client/index.js';
import { HARNESS_NAMES, POLICY_NAMES } from '../api/inventory.js';
import { Sandboxed } from '../conversation-list/placement-fields.js';
import { Badge } from '../ui/badge.js';
import { Callout } from '../ui/callout.js';
import { Facts } from '../ui/facts.js';

const CONTAINMENTS: Record<Seat['containment'], string> = {
  cgroup: 'Proved, by a cgroup',
  'pid-namespace': 'Proved, by a PID namespace',
  subreaper: 'Proved, by a subreaper',
  none: 'Cannot be proved on this host',
};

const ISOLATIONS: Record<Seat['isolation'], string> = {
  sandbox: 'Commands run in a sandbox',
  'mount-namespace': 'Decklog’s data is hidden from it',
  'other-user': 'Runs as another user',
  unisolated: 'None: it can read Decklog’s tokens',
};

export function SeatCard({ seat, children }: { seat: Seat; children?: ReactNode }): ReactNode {
  return (
    <article className="card seat" aria-label={seat.id}>
      <div className="section-head">
        <h3>
          {seat.id} <Sandboxed seat={seat} />
        </h3>
        <Readiness ready={seat.ready} />
      </div>
      <Facts
        of={{
          Agent: `${HARNESS_NAMES[seat.harness]} · ${seat.model}`,
          Thinking: seat.equipment.thinking,
          Tools: seat.equipment.tools.join(', '),
          'MCP servers': seat.equipment.mcpServers.join(', '),
          Skills: seat.equipment.skills.join(', '),
          Policy: POLICY_NAMES[seat.policy],
          'In a worktree': seat.worktreePolicy && POLICY_NAMES[seat.worktreePolicy],
          Stops: CONTAINMENTS[seat.containment],
          Isolation: ISOLATIONS[seat.isolation],
        }}
      />
      <Remedy {...seat} />
      {children}
    </article>
  );
}

export function WorkspaceList({ workspaces }: { workspaces: Workspace[] }): ReactNode {
  if (workspaces.length === 0) {
    return (
      <Callout tone="warning" title="There is no workspace for you">
        Start the server with <code>--workspace NAME=FOLDER</code>, or ask an admin for one.
      </Callout>
    );
  }
  return (
    <ul className="card rows">
      {workspaces.map((workspace) => (
        <li key={workspace.id} className="row workspace">
          <Folder aria-hidden />
          <strong className="row-main">{workspace.id}</strong>
          <Readiness ready={workspace.ready} />
          <Remedy {...workspace} />
        </li>
      ))}
    </ul>
  );
}

function Readiness({ ready }: { ready: boolean }): ReactNode {
  return ready ? <Badge tone="good" label="Ready" /> : <Badge tone="warning" label="Not ready" />;
}

function Remedy({ problem, remedy }: Seat | Workspace): ReactNode {
  return (
    problem !== null && (
      <Callout tone="warning" title={problem}>
        {remedy}
      </Callout>
    )
  );
}
