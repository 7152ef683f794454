import { ExportedEvent, SignedCheckpoint } from '../../contracts/audit.js';
import { canonicalJson, digestOf } from '../../contracts/digest.js';
import { requireValid } from '../../contracts/validation.js';
import { EMPTY_CHAIN, hashOf, payloadDigestOf, type ChainHead } from '../../event-log/index.js';
import { checkpointFault } from './signed-export.js';

export interface ExportFault {
  kind: 'changed' | 'dropped' | 'reordered' | 'added' | 'cut-off' | 'signature';
  /** The first event that cannot be believed. Null where the fault is the checkpoint's, or cannot be placed. */
  revision: number | null;
  line: number;
  message: string;
}

export type ExportVerdict = ({ ok: true } & SignedCheckpoint) | ({ ok: false } & ExportFault);

/** Reads an export once. Without a trusted key, it believes the one that the file names. */
export async function verifyExport(
  lines: AsyncIterable<FileLine> | Iterable<FileLine>,
  trustedKey?: string,
): Promise<ExportVerdict> {
  const reading = new Reading();
  for await (const line of lines) reading.take(line);
  return reading.verdict(trustedKey);
}

/** Goes on past a fault: only the rest tells a dropped event from a moved one, and only the checkpoint a forged mask. */
class Reading {
  /** The end of the part that is sound. */
  private head: ChainHead = EMPTY_CHAIN;
  private readonly maskedCopies = new Map<number, { digest: string; line: number }>();
  private fault?: ExportFault;
  private signed?: SignedCheckpoint;
  private stream?: string;
  private line = 0;
  /** A last line that cannot be read was torn, where any other was changed. */
  private unreadLine?: number;

  take(fileLine: FileLine): void {
    const line = readExportLine(fileLine);
    this.line = fileLine.number;
    if (this.signed) this.fault ??= this.faultAt('added', null, 'A line was added after the checkpoint.');
    if (line.kind === 'checkpoint') this.signed ??= line.signed;
    else if (line.kind === 'event') this.takeEvent(line.event);
    else if (!this.fault) {
      if ('problem' in fileLine) this.unreadLine = this.line;
      this.fault =
        line.meantAs === 'event'
          ? this.changed(line.problem)
          : this.faultAt('signature', null, `The checkpoint was changed: ${line.problem}.`);
    }
  }

  verdict(trustedKey?: string): ExportVerdict {
    const { signed } = this;
    if (!signed) return { ok: false, ...((this.unreadLine !== this.line && this.fault) || this.unclosed()) };
    const unbelieved = checkpointFault(signed, trustedKey);
    const fault = unbelieved
      ? (this.fault ?? this.faultAt('signature', null, unbelieved))
      : (this.forgedMask(signed) ?? this.fault ?? this.wrongEnd(signed));
    return fault ? { ok: false, ...fault } : { ok: true, ...signed };
  }

  private get next(): number {
    return this.head.revision + 1;
  }

  private takeEvent(event: ExportedEvent): void {
    const { revision, data, metadata, withheld } = event;
    if (this.fault?.kind === 'dropped' && revision === this.next) {
      const message = `Revision ${revision} was reordered: it stands on line ${this.line}.`;
      this.fault = { ...this.fault, kind: 'reordered', message };
    }
    this.fault ??= this.eventFault(event);
    if (this.fault) return;
    if (withheld) this.maskedCopies.set(revision, { digest: digestOf(data), line: this.line });
    this.stream = event.stream;
    this.head = { revision, hash: metadata.hash };
  }

  private eventFault(event: ExportedEvent): ExportFault | undefined {
    const { stream, revision, type, data, metadata, withheld } = event;
    const { salt, hash, ...envelope } = metadata;
    const { next } = this;
    if (hash !== hashOf({ ...envelope, stream, revision, type }))
      return this.changed('its envelope does not fit its hash');
    if (stream !== (this.stream ?? stream)) return this.changed(`an event of ${stream} stands in its place`);
    if (revision > next) return this.faultAt('dropped', next, `Revision ${next} was dropped.`);
    if (revision < next) return this.faultAt('added', revision, `Revision ${revision} is repeated.`);
    if (envelope.previous !== this.head.hash) {
      // Both fit their own hashes, so one was given a new hash. The earlier is the first in doubt.
      const earlier = Math.max(this.head.revision, 0);
      const message = `Revision ${earlier} was changed: the chain does not go on from it.`;
      return this.faultAt('changed', earlier, message);
    }
    if (withheld)
      return salt === undefined ? undefined : this.changed('it is marked withheld, but has its salt');
    if (salt === undefined || envelope.payloadDigest !== payloadDigestOf(salt, data))
      return this.changed('its payload does not fit its digest');
    return undefined;
  }

  private forgedMask({ checkpoint }: SignedCheckpoint): ExportFault | undefined {
    const vouched = new Map(checkpoint.withheld.map(({ revision, digest }) => [revision, digest]));
    for (const [revision, { digest, line }] of this.maskedCopies) {
      if (vouched.get(revision) === digest) continue;
      const message = `Revision ${revision} was changed: the checkpoint does not vouch for this masked copy.`;
      return { kind: 'changed', revision, line, message };
    }
    return undefined;
  }

  private wrongEnd({ checkpoint: { stream, revision, hash } }: SignedCheckpoint): ExportFault | undefined {
    const { head, next } = this;
    if (stream !== (this.stream ?? stream))
      return this.faultAt('signature', null, `The checkpoint is that of another stream: ${stream}.`);
    if (revision > head.revision)
      return this.faultAt(
        'cut-off',
        next,
        `Revision ${next} was cut off: the stream goes on to ${revision}.`,
      );
    if (revision < head.revision)
      return this.faultAt(
        'added',
        revision + 1,
        `Revision ${revision + 1} was added: the checkpoint ends before it.`,
      );
    if (hash === head.hash) return undefined;
    const message = `Revision ${revision} or an earlier one was changed, and the chain was sealed anew from there.`;
    return this.faultAt('changed', null, message);
  }

  private unclosed(): ExportFault {
    const { next } = this;
    const sign =
      this.unreadLine === this.line ? 'its last line is not a JSON object' : 'it has no checkpoint';
    return this.faultAt('cut-off', next, `The export is cut off before revision ${next}: ${sign}.`);
  }

  private changed(reason: string): ExportFault {
    return this.faultAt('changed', this.next, `Revision ${this.next} was changed: ${reason}.`);
  }

  private faultAt(kind: ExportFault['kind'], revision: number | null, message: string): ExportFault {
    return { kind, revision, line: this.line, message };
  }
}

const JSON_STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"/gs;

/** A line of a file, with its value if it is a JSON object. */
export type FileLine = { number: number; text: string } & ({ value: object } | { problem: string });

export type ExportLine =
  | { kind: 'event'; event: ExportedEvent }
  | { kind: 'checkpoint'; signed: SignedCheckpoint }
  | { kind: 'damaged'; problem: string; meantAs: 'event' | 'checkpoint' };

export function readExportLine(line: FileLine): ExportLine {
  const isCheckpoint = 'value' in line ? 'checkpoint' in line.value : line.text.startsWith('{"checkpoint"');
  const damaged = (problem: string): ExportLine => ({
    kind: 'damaged',
    problem,
    meantAs: isCheckpoint ? 'checkpoint' : 'event',
  });
  if ('problem' in line) return damaged(`the line ${line.problem}`);
  try {
    // Parsers differ on which of two equal names counts, so a reader could be shown what was not checked.
    if (countNames(line.text) !== countNames(canonicalJson(line.value))) return damaged('a name is repeated');
    return isCheckpoint
      ? { kind: 'checkpoint', signed: requireValid(SignedCheckpoint, line.value, 'line') }
      : { kind: 'event', event: requireValid(ExportedEvent, line.value, 'line') };
  } catch (error) {
    // Besides a wrong shape, this is a number too large or a value too deep to have a canonical form.
    return damaged((error as Error).message);
  }
}

function countNames(json: string): number {
  return json.replace(JSON_STRINGS, '').split(':').length - 1;
}
