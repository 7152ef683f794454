import { Routes, type Caller, type Handlers } from '../api/index.js';
import { DecklogError, Erasure, type ErasurePart } from '../contracts/index.js';
import {
  ALL_ERASURES,
  CommandBus,
  Erasures,
  stateOfErasure,
  type ErasureEvent,
  type HeldErasure,
  type HeldPart,
} from '../event-sourcing/index.js';
import { Hosts } from '../hosts/index.js';
import { Subjects } from '../inbox/index.js';
import { Servers } from '../servers/index.js';
import { Settings } from '../settings/index.js';
import { Eraser } from './eraser.js';
import { Extents, type Subject } from './extents.js';
import { Planner } from './planner.js';

/** A shorter title can be in a reason by chance. */
const MIN_TELLING_TITLE = 12;

@Routes()
export class ErasureRoutes {
  constructor(
    private readonly bus: CommandBus,
    private readonly erasures: Erasures,
    private readonly extents: Extents,
    private readonly subjects: Subjects,
    private readonly planner: Planner,
    private readonly eraser: Eraser,
    private readonly servers: Servers,
    private readonly hosts: Hosts,
    private readonly settings: Settings,
  ) {}

  readonly handlers: Handlers = {
    'GET erasures': () => ({ items: this.erasures.all.map((erasure) => this.view(erasure)).reverse() }),
    'GET erasures/:id': ({ id }) => this.view(this.require(id)),
    'GET erasures/:id/plan': ({ id }) => this.planner.plan(this.erasable(id)),
    'PUT erasures/:id': async ({ caller, id, body: { reason = '' } }) => {
      if (!this.erasures.all.some((erasure) => erasure.id === id)) await this.order(caller, id, reason);
      return this.view(this.require(id));
    },
    'DELETE erasures/:id/parts/:part': async ({ caller, id, part }) => {
      await this.bus.execute(this.erasures, ALL_ERASURES, caller.metadata, (all) =>
        this.writeOff(this.require(id, all), part),
      );
      return this.view(this.require(id));
    },
  };

  private erasable(name: string): Subject {
    if (!this.settings.allowErasure)
      throw new DecklogError(
        'refused',
        'This server keeps its log strictly append-only, so nothing can be erased.',
        'Ask the operator to start it with "decklog serve --allow-erasure".',
      );
    const earlier = this.erasures.all.find(
      ({ id, streams }) => id === name || streams.some((one) => one.endsWith(`-${name}`)),
    );
    if (earlier)
      throw new DecklogError(
        'conflict',
        `That was erased by ${earlier.by} at ${earlier.at}.`,
        'See "decklog erase --list".',
      );
    return this.extents.resolve(name);
  }

  private async order({ id: by, metadata }: Caller, id: string, reason: string): Promise<void> {
    const subject = this.erasable(id);
    if (subject.id !== id)
      throw new DecklogError('invalid_input', `Give the whole id, which is ${subject.id}.`);
    const title = this.subjects.titleOf(`${subject.type}-${id}`) ?? '';
    if (title.length >= MIN_TELLING_TITLE && reason.includes(title))
      throw new DecklogError(
        'invalid_input',
        'The reason is kept for good, and it repeats the title.',
        'Leave that out.',
      );
    const { streams } = this.extents.of(subject);
    await this.bus.execute(this.erasures, ALL_ERASURES, metadata, (all): ErasureEvent[] =>
      all.some((one) => one.id === id)
        ? []
        : [{ type: 'erasure-ordered', erasure: id, kind: subject.type, by, reason, streams }],
    );
  }

  private writeOff({ id: erasure, parts }: HeldErasure, id: string): ErasureEvent[] {
    const part = parts.find((one) => one.id === id);
    if (!part) throw new DecklogError('not_found', `That erasure does not wait for ${id}.`);
    if (part.state !== 'pending') return [];
    if (this.isAway(part)) return [{ type: 'part-written-off', erasure, part: id }];
    throw new DecklogError('refused', 'Only a server or host that is away can be written off.');
  }

  private isAway({ id, type }: HeldPart): boolean {
    return type === 'host' ? !this.hosts.isConnected(id) : this.servers.known.get(id)?.standing === 'gone';
  }

  private require(id: string, all = this.erasures.all): HeldErasure {
    const erasure = all.find((one) => one.id === id);
    if (!erasure) throw new DecklogError('not_found', 'There is no such erasure.');
    return erasure;
  }

  private view(erasure: HeldErasure): Erasure {
    const { streams, parts, ...rest } = erasure;
    return { ...rest, state: stateOfErasure(erasure), parts: parts.map((part) => this.viewOfPart(part)) };
  }

  private viewOfPart(part: HeldPart): ErasurePart {
    const { id, type, state } = part;
    const name = this.hosts.known.get(id)?.name ?? this.servers.known.get(id)?.url ?? id;
    return { id, type, state, name, problem: state === 'pending' ? this.problemOf(part) : null };
  }

  private problemOf(part: HeldPart): string | null {
    if (this.isAway(part)) return 'It is away, and will do its part when it is back.';
    if (part.type === 'log' && !this.settings.allowErasure)
      return 'It takes a server that runs with --allow-erasure.';
    return this.eraser.problemOf(part.id) ?? null;
  }
}
