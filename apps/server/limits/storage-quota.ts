import { Inject, Injectable } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { DecklogError } from '../../../libs/contracts/index.js';
import { SETTINGS } from '../startup/resources.js';
import { VARIABLES, type Settings } from '../startup/settings.js';
import { ReadModels } from '../storage/read-models.js';

const MIB = 1024 * 1024;

/** Marks a route that the quota closes. The others stay open, so that anyone can still stop, cancel and revoke. */
export const StoresContent = Reflector.createDecorator<true>({ transform: () => true });

@Injectable()
export class StorageQuota {
  constructor(
    @Inject(SETTINGS) private readonly settings: Settings,
    private readonly readModels: ReadModels,
  ) {}

  isUsedUp(actor: string): boolean {
    return this.readModels.storedBytes.of(actor) >= this.settings.maxStorageMibPerActor * MIB;
  }

  requireRoom(actor: string): void {
    if (!this.isUsedUp(actor)) return;
    throw new DecklogError(
      'refused',
      `You have stored the ${this.settings.maxStorageMibPerActor} MiB that one actor may.`,
      `Ask the operator to raise ${VARIABLES.maxStorageMibPerActor}.`,
    );
  }
}
