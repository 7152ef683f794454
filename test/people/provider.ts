import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';

export async function startProvider(issuer: string, server: string): Promise<ChildProcess> {
  const args = ['test/people/provider-process.js', new URL(issuer).port, `${server}/single-sign-on`];
  const provider = spawn(process.execPath, args, { env: {}, stdio: ['pipe', 'pipe', 'ignore'] });
  await once(provider.stdout, 'data');
  return provider;
}

/** Keeps cookies, as a browser does. */
export class CookieKeeper {
  readonly cookies = new Map<string, string>();

  constructor(private readonly server: string) {}

  async fetch(address: string, body?: object): Promise<Response> {
    const cookie = [...this.cookies].map((pair) => pair.join('=')).join('; ');
    const response = await fetch(new URL(address, this.server), {
      redirect: 'manual',
      headers: { cookie },
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    for (const line of response.headers.getSetCookie())
      this.cookies.set(...(/^(.+?)=([^;]*)/.exec(line)!.slice(1) as [string, string]));
    return response;
  }

  /** The address to which the provider sends it back. */
  async visitProvider(account: object, connect = false): Promise<string> {
    for (const name of this.cookies.keys()) if (name.startsWith('_')) this.cookies.delete(name);
    const { url } = (await (await this.fetch('/api/v1/single-sign-on', { connect })).json()) as {
      url: string;
    };
    return this.logInAt(url, account);
  }

  /** The same, from an address of the provider's. */
  async logInAt(url: string, account: object): Promise<string> {
    while (!url.startsWith(this.server)) {
      const query = url.includes('/interaction/')
        ? `?account=${encodeURIComponent(JSON.stringify(account))}`
        : '';
      url = new URL((await this.fetch(url + query)).headers.get('location')!, url).href;
    }
    return url;
  }
}
