import { readFile } from 'node:fs/promises';
import type { Spent } from '../../../contracts/index.js';
import { Result } from '../../../contracts/tasks/result.js';
import { findInstalled } from '../installed-files.js';

const CATALOGUES = ['', '/pi-coding-agent/node_modules/@earendil-works'].map(
  (nesting) => `node_modules/@earendil-works${nesting}/pi-ai/dist/providers/data`,
);

interface ListedModel {
  id: string;
  baseUrl: string;
  /** In dollars for a million tokens. */
  cost?: { input: number; output: number };
}

export function catalogueOf(provider: string): string | undefined {
  return CATALOGUES.flatMap((folder) => findInstalled(`${folder}/${provider}.json`) ?? [])[0];
}

/** The models that pi knows a provider to have. */
export async function listedModels(provider: string): Promise<ListedModel[]> {
  const file = catalogueOf(provider);
  if (!file) return [];
  const byApi = JSON.parse(await readFile(file, 'utf8')) as Record<string, Record<string, ListedModel>>;
  return Object.values(byApi).flatMap((each) => Object.values(each));
}

/** What a call that no harness made has cost, by pi's prices. */
export async function priceOf({ model, usage }: Pick<Result, 'model' | 'usage'>): Promise<Spent | undefined> {
  if (!model || !usage) return undefined;
  const { input_tokens: input, output_tokens: output } = usage;
  const models = await listedModels(model.provider);
  const { cost } =
    models.find(({ id }) => id === model.observed) ?? models.find(({ id }) => id === model.requested) ?? {};
  const costUsd = cost ? (input * cost.input + output * cost.output) / 1e6 : 0;
  return { costUsd, unpricedTokens: costUsd > 0 ? 0 : input + output };
}
