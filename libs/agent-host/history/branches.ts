import type { NativeRow, Warn } from '../harnesses/history-format.js';
import type { RowIndex, Standing } from './row-index.js';

interface Branch {
  index: number;
  id: string;
  isSubagent: boolean;
  /** The place of its last message. */
  last: number;
  turn: number;
  reply: string | undefined;
}

export interface Placing {
  branch: string;
  /** The place of the message that the row's first message follows. */
  after: number;
  /** The place of the row's last message. A row with none takes that of the message above it. */
  place: number;
  /** Whether it adds to the reply that its branch has last begun. */
  extendsReply: boolean;
  standing: Standing;
}

const ROOT: Standing = { branch: 0, turn: 0, place: 0, copied: null };

/**
 * Sorts rows into branches in one pass. A row's branch depends only on the rows before it, so it stays the same
 * as the file grows.
 */
export class Branches {
  /** The branch of the latest turn, on which the harness would go on. */
  current = 'main';
  private readonly branches: Branch[] = [
    { index: 0, id: 'main', isSubagent: false, last: 0, turn: 0, reply: undefined },
  ];
  private readonly opened = { branch: 0, subagent: 0 };
  /** For each turn, the place of its last message. A branch that leaves a turn keeps all of it. */
  private readonly turnEnds = [0];
  /** The latest row of the agent, and of each subagent. */
  private readonly tips = new Map<string | undefined, Standing>();
  private places = 0;

  constructor(private readonly index: RowIndex) {}

  place(row: NativeRow, warn: Warn): Placing {
    const anchor = this.anchorOf(row, warn);
    const placing = row.messages.length > 0 ? this.append(row, anchor) : this.passThrough(anchor);
    if (row.copy && row.id !== undefined) placing.standing = { ...placing.standing, copied: row.id };
    if (row.id !== undefined || row.copy) this.tips.set(row.subagent, placing.standing);
    return placing;
  }

  private anchorOf({ parent, subagent }: NativeRow, warn: Warn): Standing {
    const isSubagent = subagent !== undefined;
    const named = parent === null ? ROOT : parent === undefined ? undefined : this.index.find(parent);
    if (named && this.branchOf(named).isSubagent === isSubagent) return named;
    if (parent && !named)
      warn('The parent of this row is not above it in the file. It follows the row before it.');
    const tip = named && isSubagent ? undefined : this.tips.get(subagent);
    if (tip || !isSubagent) return tip ?? ROOT;
    const { index, turn } = this.open('subagent', true, 0);
    return { ...ROOT, branch: index, turn };
  }

  private passThrough(standing: Standing): Placing {
    const { place } = standing;
    return { branch: this.branchOf(standing).id, after: place, place, extendsReply: false, standing };
  }

  private append({ bearing, reply, messages }: NativeRow, anchor: Standing): Placing {
    let branch = this.branchOf(anchor);
    const extendsReply = reply !== undefined && reply === branch.reply;
    const isBehind = anchor.turn !== branch.turn && !extendsReply;
    if (isBehind && bearing !== 'follower')
      branch = this.open(
        'branch',
        branch.isSubagent,
        Math.max(anchor.place, this.turnEnds[anchor.turn] ?? 0),
      );
    if (bearing === 'turn' && !extendsReply) Object.assign(branch, { turn: this.newTurn(), reply });
    if (bearing !== 'follower' && !branch.isSubagent) this.current = branch.id;

    const after = branch.last;
    const place = (this.places += messages.length);
    branch.last = place;
    if (bearing !== 'aside') this.turnEnds[branch.turn] = place;
    // A late follower goes at the end of its branch, but a prompt that hangs from it still goes back in time.
    const isLate = isBehind && bearing === 'follower';
    const standing = isLate
      ? anchor
      : { branch: branch.index, turn: branch.turn, place, copied: anchor.copied };
    return { branch: branch.id, after, place, extendsReply, standing };
  }

  private open(kind: 'branch' | 'subagent', isSubagent: boolean, last: number): Branch {
    const id = `${kind}-${(this.opened[kind] += 1)}`;
    const index = this.branches.length;
    const branch = { index, id, isSubagent, last, turn: this.newTurn(), reply: undefined };
    this.branches.push(branch);
    return branch;
  }

  private newTurn(): number {
    return this.turnEnds.push(0) - 1;
  }

  private branchOf({ branch }: Standing): Branch {
    return this.branches[branch] as Branch;
  }
}
