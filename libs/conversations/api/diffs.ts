import { Injectable } from '@nestjs/common';
import { DecklogError, type ChangesAnswer, type Diff, type FileChange } from '../../contracts/index.js';
import { IMPORTED } from '../../contracts/read-only.js';
import { unifiedDiff } from '../../contracts/unified-diff.js';
import { Hosts } from '../../hosts/index.js';
import { WithheldSecrets } from '../../withholding/index.js';
import type { Conversation } from '../domain/state/conversation.js';
import { checkoutRefOf, diffSpan } from '../domain/turns/checkout.js';
import { CheckoutHistory } from '../projections/checkouts.js';

const OBJECT_IDS = /\nindex [^\n]*/g;

/** The log has only the ids of snapshots. Their content stays in the repository, where the host compares them. */
@Injectable()
export class Diffs {
  constructor(
    private readonly checkouts: CheckoutHistory,
    private readonly withheld: WithheldSecrets,
    private readonly hosts: Hosts,
  ) {}

  /** A binary patch is compressed, where withheld text could not be found. So there is none while any is withheld. */
  async unified(conversation: Conversation, turn: number | undefined): Promise<string> {
    const { withheld } = this;
    const { binaryPatch, ...diff } = await this.read(conversation, turn, { binary: withheld.mask.isEmpty });
    return unifiedDiff(diff, withheld.mask.isEmpty ? binaryPatch : undefined);
  }

  async read(
    conversation: Conversation,
    turn: number | undefined,
    { binary = false, standing = false, asItIsNow = false },
  ): Promise<Diff & ChangesAnswer> {
    const turns = this.checkouts.turns(conversation.id, turn === undefined ? 0 : 1);
    if (turns.every(({ before }) => before === null)) await this.requireGit(conversation);
    const span = diffSpan(turns, turn);
    if (!span) return { files: [], unlistedFiles: 0, missedTurns: 0 };
    const { firstTurn, from, to } = span;
    const lastStart = turns.at(-1)?.startedAt ?? '';
    const landed =
      conversation.landed && conversation.landed.at > lastStart ? conversation.landed : undefined;
    const head = landed?.work ?? turns.findLast((each) => each.head)?.head ?? null;
    const { files, ...rest } = await this.hosts.ask(conversation.binding.scope.host).readChanges({
      ...checkoutRefOf(conversation),
      from,
      to: asItIsNow ? null : to,
      whole: turn === undefined,
      binary,
      ...(standing && { standing: { head, isLanded: landed !== undefined } }),
    });
    return {
      files: files.map((file) => this.withoutTellingIds(file)),
      ...rest,
      ...(landed && rest.standing && { standing: { ...rest.standing, base: landed.base } }),
      missedTurns: Math.max(firstTurn - (turn ?? 1), 0),
    };
  }

  private async requireGit({ binding: { scope } }: Conversation): Promise<void> {
    if (scope.host === IMPORTED)
      throw new DecklogError('refused', 'An imported history has no snapshots, and so no diffs.');
    const { workspaces } = await this.hosts.ask(scope.host).inventory();
    if (workspaces.find(({ id }) => id === scope.workspace)?.git !== 'none') return;
    throw new DecklogError(
      'refused',
      `The workspace ${scope.workspace} is not a git repository, so it has no diffs.`,
      'Run "git init" there. Later turns will then have them.',
    );
  }

  /** Withheld text is masked on its way out, but the id of a file that holds a secret would let a reader test guesses. */
  private withoutTellingIds(file: FileChange): FileChange {
    const { patch } = file;
    if (patch === null || (!file.masked && this.withheld.mask.text(patch) === patch)) return file;
    return { ...file, patch: patch.replace(OBJECT_IDS, ''), masked: true };
  }
}
