import { hostStreams, joinHost, leaveHost } from './host.js';
import { choose } from './pool.js';
import { answerDoubt, doubt, presumeGone, serverStreams } from '../../servers/server.js';

let clock = 0;
const fold = (kind, state, events) =>
  events.reduce((next, event) => kind.evolve(next, event, String(++clock)), state);

describe('a host', () => {
  const join = (host, incarnation) => fold(hostStreams, host, joinHost(host, { actor: 'box', incarnation }));

  it('is not let go by the server of an earlier epoch', () => {
    const moved = join(join(null, 'one'), 'one');
    expect([leaveHost(moved, 1), leaveHost(moved, 2)]).toEqual([[], [{ type: 'host-left' }]]);
  });

  it('is refused once a later process has joined with its id', () => {
    expect(() => join(join(join(null, 'one'), 'two'), 'one')).toThrow('A later process');
  });
});

it('does not presume a server gone that has answered since it was doubted', () => {
  const up = fold(serverStreams, null, [{ type: 'server-started', incarnation: 'one' }]);
  const doubted = fold(serverStreams, up, doubt(up, up));
  const answered = fold(serverStreams, doubted, answerDoubt(doubted, 'one'));
  expect([presumeGone(doubted, doubted), presumeGone(answered, doubted)]).toEqual([
    [{ type: 'server-presumed-gone' }],
    [],
  ]);
});

it('places a run where both its seat and its workspace are ready', () => {
  const offering = (host, seat, workspace, ready = true) => ({
    host,
    inventory: { seats: [{ id: seat, ready }], workspaces: [{ id: workspace, ready: true }] },
  });
  const hosts = [
    offering('a', 'pi', 'web', false),
    offering('b', 'pi', 'web'),
    offering('c', 'other', 'api'),
  ];
  expect(choose(hosts, 'pi', 'web').host).toBe('b');
  expect(() => choose(hosts, 'pi', 'api')).toThrow('No host has both');
});
