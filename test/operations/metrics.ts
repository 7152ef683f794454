import type { ServerProcess } from '../support/server-process.js';

/** Decklog's own samples, by their names without the prefix. */
export async function scrape({ url, adminToken }: ServerProcess): Promise<Record<string, number>> {
  const answer = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${adminToken}` } });
  expect(answer.status).toBe(200);
  const samples = (await answer.text()).matchAll(/^decklog_(\S+) (\S+)$/gm);
  return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
}
