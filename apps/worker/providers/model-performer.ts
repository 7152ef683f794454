import { setTimeout as delay } from 'node:timers/promises';
import { Value } from '@sinclair/typebox/value';
import pRetry from 'p-retry';
import { priceOf } from '../../../libs/agent-host/harnesses/pi/catalogue.js';
import { SecretMask } from '../../../libs/agent-host/observations/secret-mask.js';
import { chargeOf } from '../../../libs/contracts/budget-words.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { asOneLine, Payload, ResultUsage } from '../../../libs/contracts/tasks/index.js';
import { PAYLOAD_INSTRUCTIONS } from '../payload.js';
import { AttemptFailure, persist, type Performer, type Work } from '../work.js';
import type { Answer, Endpoint, Question } from './provider.js';

const MAX_NAME_BYTES = 200;
/** Lets the attempt's own timer end a request first, so that it counts as `timed_out`. */
const TIMEOUT_MARGIN_MS = 5000;
/** For a provider that does not say how long to wait. They come to about two minutes. */
const BACKOFF_SECONDS = [1, 2, 4, 8, 16, 32, 60];

/** Each SDK is loaded only by a worker that uses it. */
const PROVIDERS = {
  anthropic: { variables: 'ANTHROPIC', load: () => import('./anthropic.js') },
  openai: { variables: 'OPENAI', load: () => import('./openai.js') },
};

export interface ModelChoice {
  provider: keyof typeof PROVIDERS;
  model: string;
  maxTokens: number;
}

/** Puts the prompt to a model that has no tools, with the payload as its output schema. */
export async function modelPerformer(choice: ModelChoice, env: NodeJS.ProcessEnv): Promise<Performer> {
  const { variables, load } = PROVIDERS[choice.provider];
  const endpoint = endpointOf(variables, env);
  const provider = (await load()).openProvider(endpoint);
  const mask = new SecretMask([endpoint.apiKey]);
  const model = { provider: choice.provider, requested: choice.model };
  return {
    kind: 'api',
    model,
    open(work) {
      const { claim, client, findings, report, signal } = work;
      const messages: Question['messages'] = [];
      const say = async (content: string): Promise<string> => {
        const [{ spent, budget }, own] = await Promise.all([
          persist(() => client.getTask(claim.task), signal),
          priceOf(findings),
        ]);
        if (chargeOf(spent) + (own ? chargeOf(own) : 0) >= budget)
          throw new AttemptFailure('incomplete', 'budget_spent', "The task's budget is spent.");
        messages.push({ role: 'user', content });
        const question = questionOf(choice, messages, work);
        const answer = await outwaitProvider(() => provider.ask(question), work).catch((error: unknown) => {
          throw providerFailure(error, mask);
        });
        const [observed, finish] = [answer.model, answer.finish].map((name) =>
          asOneLine(name ?? '', MAX_NAME_BYTES),
        );
        findings.model = { ...model, ...(observed && { observed }), finish };
        if (Value.Check(ResultUsage, answer.usage))
          findings.usage = {
            input_tokens: answer.usage.input_tokens + (findings.usage?.input_tokens ?? 0),
            output_tokens: answer.usage.output_tokens + (findings.usage?.output_tokens ?? 0),
          };
        report.log(`The answer ended with "${answer.finish}".`);
        // A provider takes no blank message.
        messages.push({ role: 'assistant', content: answer.text.trim() || '{}' });
        return wholeText(answer);
      };
      const { statusInAnyCase } = provider;
      return Promise.resolve({
        opening: claim.spec.prompt,
        step: ['model', `Ask ${choice.model}`],
        say,
        payloadIn: (reply) => reply,
        statusInAnyCase,
      });
    },
  };
}

/** A server of one's own may need no key, though the SDKs insist on sending one. */
function endpointOf(variables: string, env: NodeJS.ProcessEnv): Endpoint {
  const baseURL = env[`${variables}_BASE_URL`]?.trim() || undefined;
  const apiKey = env[`${variables}_API_KEY`]?.trim() || (baseURL && 'none');
  if (apiKey) return { apiKey, baseURL };
  const remedy = `Set it, or set ${variables}_BASE_URL to a server that needs no key.`;
  throw new DecklogError('invalid_input', `${variables}_API_KEY is not set.`, remedy);
}

function questionOf(
  { model, maxTokens }: ModelChoice,
  messages: Question['messages'],
  { claim: { spec }, signal }: Work,
): Question {
  const system = `Do the task that you are given, and answer with ${PAYLOAD_INSTRUCTIONS}`;
  const timeoutMs = spec.timeoutSeconds * 1000 + TIMEOUT_MARGIN_MS;
  return { model, system, messages, schema: Payload, maxTokens, timeoutMs, signal };
}

function wholeText({ ending, text, finish }: Answer): string {
  switch (ending) {
    case 'whole':
      return text;
    case 'refused':
      throw new AttemptFailure('refused', 'provider_refusal', `The provider refused (${finish}). ${text}`);
    case 'cut-off':
      throw new AttemptFailure('incomplete', 'cut_off', `The answer was cut off (${finish}).`);
    case 'unfit':
      throw new AttemptFailure('invalid_output', 'unexpected_stop', `The answer ended with "${finish}".`);
  }
}

/** Some providers quote the key in their errors. */
function providerFailure(error: unknown, mask: SecretMask): AttemptFailure {
  const { status, message } = error as ProviderError;
  return new AttemptFailure('provider_error', status ? `http_${status}` : 'no_answer', mask.text(message));
}

/** What the errors of both SDKs have, if the provider answered. One in mid-stream has only a type. */
type ProviderError = Error & { status?: number; type?: string | null; headers?: Headers };

/**
 * Repeats a request for as long as the provider is busy, within one attempt and its timeout. The SDKs' own retries
 * would wait without a word in the execution's log, and OpenAI's cannot be cancelled.
 */
function outwaitProvider(ask: () => Promise<Answer>, { claim, report, signal }: Work): Promise<Answer> {
  const backoffs = [...BACKOFF_SECONDS];
  const onFailedAttempt = async ({ error }: { error: ProviderError }): Promise<void> => {
    const seconds = isBusy(error) ? (secondsAskedFor(error) ?? backoffs.shift()) : undefined;
    if (seconds === undefined) throw error;
    report.log(`The provider is busy (${error.status ?? 'overloaded'}). Trying again in ${seconds} s.`);
    await delay(Math.min(seconds, claim.spec.timeoutSeconds) * 1000, undefined, { signal });
  };
  return pRetry(ask, { retries: Infinity, minTimeout: 0, factor: 1, onFailedAttempt });
}

/** OpenAI also answers 429 when the account has no credit left. */
function isBusy({ status = 0, type, headers }: ProviderError): boolean {
  if (headers?.get('x-should-retry') === 'false' || type === 'insufficient_quota') return false;
  return status === 408 || status === 429 || status >= 500 || type === 'overloaded_error';
}

function secondsAskedFor({ headers }: ProviderError): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const seconds = /^[\d.]+$/.test(after) ? Number(after) : (Date.parse(after) - Date.now()) / 1000;
  return seconds > 0 ? Math.ceil(seconds) : undefined;
}
