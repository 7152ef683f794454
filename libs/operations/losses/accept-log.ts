import { existsSync } from 'node:fs';
import { AuditTrail } from '../../audit/index.js';
import type { AuditEntry } from '../../contracts/index.js';
import type { EventLog } from '../../event-log/index.js';
import {
  ALL_LOSSES,
  CommandLoop,
  CursorHorizon,
  lossStreams,
  Projector,
  systemMetadata,
  withReplayThrough,
} from '../../event-sourcing/index.js';
import { createLogger, DataFolder, type Settings } from '../../settings/index.js';
import { ALL_WITHHOLDINGS, Mask, WithheldSecrets, withholdingStreams } from '../../withholding/index.js';
import { setReadModelsAside } from '../storage/open-storage.js';
import { openLogOf } from '../storage/which-log.js';
import { EarlierHistory } from './earlier-history.js';
import { planRepairs, type Repair } from './repairs.js';

export interface LossReport {
  /** Those that are gone or cut short. */
  streams: string[];
  auditEntries: Pick<AuditEntry, 'at' | 'actor' | 'action' | 'stream' | 'detail' | 'outcome'>[];
  repairs: Omit<Repair, 'apply'>[];
}

export interface AcceptedLog {
  /** Null if the log has all that the read models do. */
  loss: LossReport | null;
  /** The folder that now holds the earlier read models and the report. Null unless the loss was accepted. */
  keptIn: string | null;
}

type Confirm = (loss: LossReport) => Promise<boolean>;

/** The read models are replaced last, so no server starts until all is done, and a run that is cut off can be made again. */
export async function acceptLog(settings: Settings, confirm: Confirm): Promise<AcceptedLog> {
  const folder = new DataFolder(settings.data);
  if (!existsSync(folder.readModels)) return { loss: null, keptIn: null };
  const lock = folder.lock();
  const log = await openLogOf(folder, settings.eventStoreUrl);
  const earlier = new EarlierHistory(folder.readModels);
  try {
    if (await earlier.isContinuedBy(log)) return { loss: null, keptIn: null };
    const { signal } = new AbortController();
    const replay = { end: await log.head(), eventLog: log, log: createLogger(settings.logLevel), signal };
    return await withReplayThrough(replay, async (present) => {
      const { loss, repairs } = await examine(earlier, log, present);
      if (!(await confirm(loss))) return { loss, keptIn: null };
      await mend(log, repairs, loss, earlier, present);
      earlier.close();
      const keptIn = setReadModelsAside(folder, loss);
      await present.database.backup(folder.readModels);
      return { loss, keptIn };
    });
  } finally {
    earlier.close();
    await log.close();
    lock.release();
  }
}

async function examine(
  earlier: EarlierHistory,
  log: EventLog,

  present: Projector,
): Promise<{ loss: LossReport; repairs: Repair[] }> {
  const withheld = [
    ...earlier.stateOf(withholdingStreams, ALL_WITHHOLDINGS),
    ...present.get(WithheldSecrets).inForce,
  ];
  const mask = new Mask(withheld.map(({ secret }) => secret));
  const streams = await earlier.streamsCutIn(log, present.database);
  const repairs = planRepairs(earlier, present, streams);
  const auditEntries = earlier
    .entriesMissingFrom(present.get(AuditTrail))
    .map(({ at, actor, action, stream, detail, outcome }) => {
      const text =
        typeof detail === 'string' ? mask.text(detail) : '(a long text, which was lost with the log)';
      return { at, actor, action, stream, detail: text, outcome };
    });
  return { loss: { streams, auditEntries, repairs: repairs.map(({ apply, ...repair }) => repair) }, repairs };
}

async function mend(
  log: EventLog,
  repairs: Repair[],
  { streams, auditEntries }: LossReport,
  earlier: EarlierHistory,
  present: Projector,
): Promise<void> {
  const metadata = systemMetadata('operator');
  // One that meets a damaged stream fails the whole, since mending that stream would bring back what had ended.
  for (const repair of repairs) await repair.apply(log, metadata);
  // Another server may have given out positions of this log too.
  const reached = Math.max(earlier.position, await log.head());
  const earlierBase = earlier.stateOf(lossStreams, ALL_LOSSES)?.positionBase ?? 0;
  const counts = { streams: streams.length, auditEntries: auditEntries.length };
  const losses = new CommandLoop(log, lossStreams, present.get(CursorHorizon));
  await losses.execute(ALL_LOSSES, metadata, (last) => {
    const positionBase = Math.max(earlierBase, last?.positionBase ?? 0) + reached + 1;
    return [{ type: 'loss-accepted', positionBase, ...counts }];
  });
}
