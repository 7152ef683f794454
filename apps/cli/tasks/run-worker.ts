import { randomBytes } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { DEFAULT_MODEL } from '../../../libs/agent-host/config/seat-environment.js';
import { isPassing, retryDelayMs } from '../../../libs/client/options.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { requireOneLine, WorkerName, type WorkerKind } from '../../../libs/contracts/tasks/index.js';
import { agentPerformer } from '../../worker/agent-performer.js';
import { modelPerformer, type ModelChoice } from '../../worker/providers/model-performer.js';
import type { Performer } from '../../worker/work.js';
import { Worker, type WorkerNews } from '../../worker/worker.js';
import { findServer } from '../connection.js';
import { print, type OutputFlags } from '../terminal/output.js';

const DEFAULT_MAX_TOKENS = 16_000;
/** Shorter than the minute after which proxies commonly drop a silent request. */
const WAIT_SECONDS = 45;

export interface WorkerFlags extends OutputFlags, Partial<ModelChoice> {
  kind: WorkerKind;
  name?: string;
  once?: boolean;
}

export async function runWorker(flags: WorkerFlags): Promise<void> {
  const { kind, name = `decklog.${kind}.${randomBytes(4).toString('hex')}` } = flags;
  if (!new RegExp(WorkerName.pattern as string).test(name)) {
    const remedy = 'Use lower-case letters, digits and hyphens, as in team.build-box.one.';
    throw new DecklogError('invalid_input', '--name must be three words joined by dots.', remedy);
  }
  const performer = await performerFor(flags);
  const server = findServer();
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  process.on('SIGINT', stop).on('SIGTERM', stop);
  const tell = (news: WorkerNews): void => {
    print(flags, news, describe);
    if (flags.once && news.event !== 'started') stop();
  };
  const worker = new Worker({ server, name, performer, slots: 1, tell });

  // This first call is not repeated, so that a wrong address or token is an error and not a silent wait.
  await worker.resumeOwnTasks(stopping.signal);
  console.error(`${name} waits for ${kind} tasks at ${server.url}`);
  for (let failures = 0; !stopping.signal.aborted;) {
    try {
      if (flags.once) await worker.idle();
      await worker.takeTask(WAIT_SECONDS, stopping.signal);
      failures = 0;
    } catch (error) {
      if (!isPassing(error)) {
        stop();
        throw error;
      }
      if (failures === 0) console.error(`${error.message} The worker keeps trying.`);
      await delay(retryDelayMs(failures++, server), undefined, { signal: stopping.signal }).catch(stop);
    }
  }
  await worker.idle();
}

async function performerFor({ kind, provider, model, maxTokens }: WorkerFlags): Promise<Performer> {
  if (kind === 'cli') {
    if ((provider ?? model ?? maxTokens) === undefined) return agentPerformer;
    const problem = '--provider, --model and --max-tokens are for --kind api.';
    throw new DecklogError('invalid_input', problem, "A cli task uses its seat's model.");
  }
  if (provider === 'openai' && !model)
    throw new DecklogError('invalid_input', '--provider openai needs --model.');
  requireOneLine('--model', model ?? '');
  return modelPerformer(
    {
      provider: provider ?? 'anthropic',
      model: model || DEFAULT_MODEL,
      maxTokens: maxTokens ?? DEFAULT_MAX_TOKENS,
    },
    process.env,
  );
}

function describe(news: WorkerNews): string {
  if (news.event === 'started') return `${news.task} started: ${news.title}`;
  const ending = news.event === 'finished' ? news.status : 'dropped';
  return `${news.task} ${ending}${news.problem ? `: ${news.problem}` : ''}`;
}
