import { Readable } from 'node:stream';

/** As much of `fetch` as the client uses. Node's own takes longer to load and warm up than most commands take to run. */
export const plainFetch = (async (url: URL, { method, headers, body, signal }: RequestInit) => {
  const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  const options = { method, headers: headers as Record<string, string>, signal: signal ?? undefined };
  return new Promise<Partial<Response>>((resolve, reject) => {
    request(url, options, (answer) => {
      const { statusCode: status = 0 } = answer;
      if (status === 204) answer.resume();
      const text = async (): Promise<string> =>
        Buffer.concat((await answer.toArray()) as Buffer[]).toString();
      resolve({
        status,
        ok: status < 300,
        json: async () => JSON.parse(await text()) as unknown,
        text,
        get body() {
          return Readable.toWeb(answer) as Response['body'];
        },
      });
    })
      .on('error', reject)
      .end(body);
  });
}) as typeof fetch;
