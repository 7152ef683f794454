import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { sha256 } from '../../libs/contracts/digest.js';
import {
  textOf,
  type Attachment,
  type EffectBody,
  type Harness,
  type Host,
  type MessageRole,
  type NumberedObservation,
  type Observation,
} from '../../libs/contracts/index.js';
import { openHost, type HostConfig, type SeatConfig } from '../../libs/agent-host/index.js';
import { scrubbedEnv } from '../support/harnesses.js';
import { linkViolations } from './link-rules.js';

type Of<T extends Observation['type']> = Extract<Observation, { type: T }>;
type Start = Extract<EffectBody, { type: 'start' }>;

const WAIT_MS = 60_000;

export function seat(harness: Harness, changes: Partial<SeatConfig> = {}): SeatConfig {
  const policy = { mode: 'ask' as const, modes: ['ask' as const], allow: [], deny: [] };
  return {
    id: harness,
    harness,
    policy,
    env: [],
    secrets: [],
    mcpServers: {},
    skills: [],
    trustWorkspace: false,
    users: null,
    idleStopSeconds: 60,
    ...changes,
  };
}

export function ofType<T extends Observation['type']>(observations: Observation[], type: T): Of<T>[] {
  return observations.filter((observation): observation is Of<T> => observation.type === type);
}

export function textsOf(observations: Observation[], role: MessageRole): string[] {
  const parts = ofType(observations, 'message-ended').filter((part) => part.role === role);
  return parts.map(({ content }) => content.map(textOf).join(''));
}

/** A real host in a temporary folder, with this object as its server. */
export class HostUnderTest {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'decklog-host-')));
  readonly data = join(this.root, 'data');
  readonly workspace = join(this.root, 'workspace');
  readonly observed: NumberedObservation[] = [];
  readonly logged: Record<string, unknown>[] = [];
  readonly changes = new EventEmitter().setMaxListeners(0);
  /** Replace it to play a server that is slow to store. */
  stored: Promise<void> = Promise.resolve();
  host!: Host;
  private readonly blobs = new Map<string, () => Promise<Uint8Array>>();

  constructor(private readonly modelUrl: string) {
    mkdirSync(this.workspace);
  }

  /** A second call is a restart. */
  async open(
    seats: SeatConfig[],
    env: NodeJS.ProcessEnv = {},
    more: Partial<HostConfig> = {},
  ): Promise<this> {
    await this.host?.close();
    const workspaces = ['workspace', 'missing'].map((id) => ({ id, path: join(this.root, id), users: null }));
    this.host = await openHost({
      config: { seats, workspaces, worktrees: join(this.root, 'worktrees'), ...more },
      dataDir: join(this.data, 'host'),
      env: { ...scrubbedEnv(this.modelUrl, this.root), ...env },
      hidden: [this.data],
      log: pino({}, { write: (line) => void this.logged.push(JSON.parse(line)) }),
    });
    const { blobs } = this;
    this.host.connect({
      observe: (observation) => {
        this.observed.push(JSON.parse(JSON.stringify(observation)));
        this.changes.emit('change');
        return this.stored;
      },
      async *readAttachment({ blob }) {
        yield await blobs.get(blob)!();
      },
    });
    return this;
  }

  attachment(filename: string, mimeType: string, bytes: Buffer, read = async () => bytes): Attachment {
    const blob = randomUUID();
    this.blobs.set(blob, read);
    return { upload: `upload-${blob}`, blob, filename, mimeType, size: bytes.length, digest: sha256(bytes) };
  }

  start(seatId: string, changes: Partial<Start> = {}): RunUnderTest {
    return new RunUnderTest(this).start(seatId, changes);
  }

  async ready(seatId: string, changes: Partial<Start> = {}): Promise<RunUnderTest> {
    const run = this.start(seatId, changes);
    await run.next('harness-ready');
    return run;
  }

  /** Also fails if anything that the host ever said broke the rules of the link. */
  async dispose(): Promise<void> {
    await this.host?.close();
    rmSync(this.root, { recursive: true, force: true });
    expect(linkViolations(this.observed)).toEqual([]);
  }
}

export class RunUnderTest {
  readonly execution = randomUUID();
  readonly cohortRef = randomUUID();
  nativeSession: string = randomUUID();
  private read = 0;
  private turnStart = 0;

  constructor(private readonly site: HostUnderTest) {}

  get all(): Observation[] {
    const own = this.site.observed.filter(({ execution }) => execution === this.execution);
    return own.map(({ observation }) => observation);
  }

  /** All that was observed since the latest prompt. */
  get latest(): Observation[] {
    return this.all.slice(this.turnStart);
  }

  perform(body: EffectBody, id: string = randomUUID()): void {
    this.site.host.perform({ conversation: 'conversation', execution: this.execution, id, ...body });
  }

  start(seatId: string, changes: Partial<Start> = {}): this {
    const nativeSession = (this.nativeSession = changes.nativeSession ?? this.nativeSession);
    const notAfter = new Date(Date.now() + WAIT_MS).toISOString();
    const { cohortRef } = this;
    this.perform({
      type: 'start',
      seat: seatId,
      workspace: 'workspace',
      nativeSession,
      resume: false,
      cohortRef,
      notAfter,
      ...changes,
    });
    return this;
  }

  prompt(text: string, attachments: Attachment[] = [], effectId?: string): void {
    this.read = this.turnStart = this.all.length;
    this.perform(
      { type: 'prompt', item: randomUUID(), nativeRequest: randomUUID(), text, attachments },
      effectId,
    );
  }

  answer({ nativeRequest }: Of<'decision-requested'>, allow: boolean): void {
    this.perform({ type: 'answer', nativeRequest, allow, reason: allow ? '' : 'The owner said no.' });
  }

  /** Runs a whole turn, and answers its questions in order. Those past the list are allowed. */
  async turn(
    text: string,
    { answers = [] as boolean[], attachments = [] as Attachment[] } = {},
  ): Promise<Observation[]> {
    this.prompt(text, attachments);
    for (let asked = 0; ; asked += 1) {
      const next = await this.next('decision-requested', 'turn-settled');
      if (next.type === 'turn-settled') return this.latest;
      this.answer(next, answers[asked] ?? true);
    }
  }

  check(type: 'interrupt' | 'reconcile'): Promise<Of<'turn-checked'>> {
    this.perform({ type, stop: randomUUID() });
    return this.next('turn-checked');
  }

  forceStop(): Promise<Of<'cohort-ended'>> {
    this.perform({ type: 'force-stop', stop: randomUUID(), cohortRef: this.cohortRef });
    return this.next('cohort-ended');
  }

  async next<T extends Observation['type']>(...types: T[]): Promise<Of<T>> {
    const signal = AbortSignal.timeout(WAIT_MS);
    for (;;) {
      for (const observation of this.all.slice(this.read)) {
        this.read += 1;
        if ((types as string[]).includes(observation.type)) return observation as Of<T>;
        if (observation.type === 'harness-lost') throw new Error(observation.problem);
      }
      await once(this.site.changes, 'change', { signal }).catch(() => {
        throw new Error(`No ${types.join(' or ')} came after ${JSON.stringify(this.latest).slice(-3000)}`);
      });
    }
  }
}

export async function eventually(holds: () => boolean): Promise<void> {
  for (const deadline = Date.now() + WAIT_MS; !holds(); await new Promise((wake) => setTimeout(wake, 10))) {
    if (Date.now() > deadline) throw new Error(`It never became true: ${holds}`);
  }
}
