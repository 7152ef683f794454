import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { DecklogError, type ReloadOutcome } from '../../contracts/index.js';
import type { HostConfig } from './host-config.js';

/** These decide how every process is confined, or where running agents' files are. */
const READ_AT_START = ['containment', 'runAs', 'sandbox', 'worktrees'] as const;

/** Brings a running host's settings up to date, in the one object that all its parts hold. */
export class Reloader {
  private hasFile: boolean;

  constructor(
    private readonly config: HostConfig,
    private readonly read: () => Promise<HostConfig>,
  ) {
    this.hasFile = existsSync(config.file ?? '');
  }

  async reload(isInUse: (workspace: string) => boolean): Promise<Omit<ReloadOutcome, 'name' | 'problem'>> {
    const { config } = this;
    const { file = '' } = config;
    // The defaults would admit every member.
    if (this.hasFile && !existsSync(file))
      throw new DecklogError('refused', `${basename(file)} is gone.`, 'Put it back, or leave an empty one.');
    const fresh = await this.read();
    this.hasFile = existsSync(file);

    const moved = config.workspaces.find(
      ({ id, path }) =>
        fresh.workspaces.some((other) => other.id === id && other.path !== path) && isInUse(id),
    );
    if (moved) {
      const remedy = 'Stop them first, or give the new folder another name.';
      throw new DecklogError(
        'refused',
        `The workspace ${moved.id} cannot move while agents run in it.`,
        remedy,
      );
    }
    const offered = config.workspaces.filter(({ isRetired }) => !isRetired);
    const changes = [
      ...differences('seat', config.seats, fresh.seats),
      ...differences('workspace', offered, fresh.workspaces),
    ];
    const retired = config.workspaces.filter(({ id }) => !fresh.workspaces.some((other) => other.id === id));
    config.seats = fresh.seats;
    config.workspaces = [
      ...fresh.workspaces,
      ...retired.map((each) => ({ ...each, isRetired: true as const })),
    ];
    return { changes, awaitingRestart: READ_AT_START.filter((key) => fresh[key] !== config[key]) };
  }
}

/** In words, and by name only. */
export function differences(kind: string, before: { id: string }[], after: { id: string }[]): string[] {
  const texts = (all: { id: string }[]): Map<string, string> =>
    new Map(all.map((each) => [each.id, JSON.stringify(each)]));
  const [old, fresh] = [texts(before), texts(after)];
  return [...new Set([...fresh.keys(), ...old.keys()])]
    .filter((id) => old.get(id) !== fresh.get(id))
    .map((id) => `${!old.has(id) ? 'added' : fresh.has(id) ? 'changed' : 'removed'} the ${kind} ${id}`);
}
