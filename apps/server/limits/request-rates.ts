import { Inject, Injectable } from '@nestjs/common';
import { DecklogError, type Actor } from '../../../libs/contracts/index.js';
import { SETTINGS } from '../startup/resources.js';
import { VARIABLES, type Settings } from '../startup/settings.js';
import { Allowances } from './allowances.js';

/** An actor that has been quiet may spend this many seconds' worth at once. */
const BURST_SECONDS = 10;

/** Counts each actor's requests, upgrades and frames together, over all its tokens. */
@Injectable()
export class RequestRates {
  private readonly people: Allowances;
  private readonly services: Allowances;

  constructor(@Inject(SETTINGS) { maxRequestsPerSecond, maxServiceRequestsPerSecond }: Settings) {
    this.people = new Allowances(maxRequestsPerSecond, maxRequestsPerSecond * BURST_SECONDS);
    this.services = new Allowances(maxServiceRequestsPerSecond, maxServiceRequestsPerSecond * BURST_SECONDS);
  }

  count({ id, role }: Actor): void {
    const isPerson = role === 'member' || role === 'guest';
    const allowances = isPerson ? this.people : this.services;
    if (allowances.spend(id)) return;
    const setting = VARIABLES[isPerson ? 'maxRequestsPerSecond' : 'maxServiceRequestsPerSecond'];
    throw new DecklogError(
      'rate_limited',
      `You are over your limit of ${allowances.perSecond} requests a second.`,
      `Slow down, or ask the operator to raise ${setting}.`,
    );
  }
}
