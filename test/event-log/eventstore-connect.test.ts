import { inspect } from 'node:util';
import { unreachable } from '../../libs/event-log/eventstore/connection.js';
import { LogUnavailable, NO_STREAM } from '../../libs/event-log/index.js';
import { DENIED, NO_LEADER } from '../support/eventstore/faults.js';
import { faultBench, until } from './fault-bench.js';
import { numbered } from './sample-events.js';

const { start, startDouble, connect } = faultBench();
const withLogin = (url: string) => url.replace('//', '//operator:hunter%402@');

describe('connecting to EventStoreDB', () => {
  it.each([
    ['is down', 1, (double) => double.stop()],
    ['is a cluster that is down', 3, (double) => double.stop()],
    ['hangs', 1, (double) => double.hung.add(0)],
    ['denies access', 1, (double) => double.faults.inject('read', { ending: DENIED }, Infinity)],
  ])('names the address and remedy, but no credentials, when it %s', async (_, members, breakIt) => {
    const double = await startDouble(members);
    breakIt(double);
    const error = await connect(withLogin(double.url), { connectMs: 200 }).catch((failure) => failure);
    expect(error).toBeInstanceOf(LogUnavailable);
    expect(error.message).toContain(`127.0.0.1:${double.ports[0]}`);
    expect(error.suggestion).toContain('DECKLOG_EVENTSTORE_URL');
    expect(inspect(error, { depth: null })).not.toMatch(/operator|hunter/);
  });

  it.each([1, 3])('suggests tls=false when %i nodes speak no TLS', async (members) => {
    const { url } = await startDouble(members);
    await expect(connect(url.replace('?tls=false', ''))).rejects.toMatchObject({
      suggestion: expect.stringContaining('tls=false'),
    });
  });

  it.each([
    ['unable to verify the first certificate', 'tlsCAFile='],
    ['self-signed certificate in certificate chain', 'tlsCAFile='],
    ["Hostname/IP does not match certificate's altnames", 'as its certificate does'],
    ['certificate has expired', 'Renew'],
    ['connect ECONNREFUSED 127.0.0.1:2113', 'Check that it is running'],
  ])('never suggests giving up TLS for: %s', (cause, remedy) => {
    const { suggestion } = unreachable(
      new Error(`No connection established. Last error: ${cause}`),
      'db:2113',
    );
    expect(suggestion).toContain(remedy);
    expect(suggestion).not.toContain('tls=false');
  });

  it.each([
    'localhost',
    'http://operator:hunter@HOST',
    'esdb://',
    'esdb://operator:hunter',
    'esdb://operator:hunter%@HOST',
    'esdb://127.0.0.1:99999',
    'esdb://HOST?namespace=task-force',
    'esdb://operator:hunter@HOST?tls=perhaps',
    'esdb://operator:hunter@HOST?tlsCAFile=missing.pem',
  ])('refuses the URL %s without quoting its password', async (url) => {
    const { ports } = await startDouble();
    const error = await connect(url.replace('HOST', `127.0.0.1:${ports[0]}`)).catch((failure) => failure);
    expect(error).toMatchObject({ code: 'invalid_input', suggestion: expect.stringContaining('esdb://') });
    expect(inspect(error)).not.toContain('hunter');
  });

  it('takes a URL with a login and stray white space, and finds the leader from a follower', async () => {
    const double = await startDouble(2);
    const log = await connect(` ${withLogin(double.urlOf(1))}\r\n`);
    await log.append('blob-sample', NO_STREAM, numbered(1));
    expect(double.store.eventsOf('blob-sample')).toHaveLength(1);
  });

  it('outlasts an election', async () => {
    const double = await startDouble(3);
    double.faults.inject('read', { ending: NO_LEADER }, 8);
    await (await connect(double.url)).append('blob-sample', NO_STREAM, numbered(1));
    expect(double.store.eventsOf('blob-sample')).toHaveLength(1);
  });

  it('leaves no call or channel open after close', async () => {
    const { double, log } = await start();
    const channel = (await log['connection']['current'])!['channel'];
    const next = log.follow(await log.head(), new AbortController().signal).next();
    await until(() => double.openCalls.size > 0);
    await log.close();
    expect((await next).done).toBe(true);
    const SHUTDOWN = 4;
    await until(() => double.openCalls.size === 0 && channel.getConnectivityState(false) === SHUTDOWN);
  });
});
