import { Agent, request, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';

// An idle socket is dropped here first, or a request could meet the server closing it.
const agent = new Agent({ keepAlive: true, timeout: 1000 });

/** Every rival is driven by this one client. `fetch` costs more than some of the servers do, and shares their machine. */
export function open(
  method: string,
  url: string,
  headers: OutgoingHttpHeaders,
  body?: string,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) =>
    request(url, { method, headers, agent }, resolve).on('error', reject).end(body),
  );
}

export async function call(
  method: string,
  url: string,
  headers: OutgoingHttpHeaders,
  body?: string,
): Promise<string> {
  const response = await open(method, url, headers, body);
  const chunks: Buffer[] = [];
  await new Promise((resolve, reject) =>
    response
      .on('data', (chunk) => chunks.push(chunk))
      .on('end', resolve)
      .on('error', reject),
  );
  const text = Buffer.concat(chunks).toString();
  if ((response.statusCode ?? 500) >= 300)
    throw new Error(`${method} ${url}: ${response.statusCode} ${text}`);
  return text;
}
