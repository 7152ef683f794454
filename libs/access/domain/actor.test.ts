import { actorStreams, issueLinkOfStart, issueToken, MAX_TOKENS_PER_ACTOR } from './actor.js';

const at = '2030-01-01T00:00:00.000Z';
const link = (id, actor) => ({
  id,
  use: 'link',
  createdAt: at,
  expiresAt: null,
  maker: { actor, token: null },
});
const after = (actor, events) =>
  events.reduce((state, event) => actorStreams.evolve(state, event, at), actor);

it('lets a server start any number of times, and keeps the links of the last ten', () => {
  let admin = { role: 'admin', tokens: [link('own', 'admin')] };
  for (let start = 1; start <= 300; start += 1)
    admin = after(admin, issueLinkOfStart(admin, link(start, 'decklog:server')));
  expect(admin.tokens.map(({ id }) => id)).toEqual(['own', 291, 292, 293, 294, 295, 296, 297, 298, 299, 300]);
});

it('lets a server start whose admin can have no more tokens', () => {
  const admin = {
    role: 'admin',
    tokens: Array.from({ length: MAX_TOKENS_PER_ACTOR }, (_, id) => link(id, 'admin')),
  };
  const token = link('next', 'decklog:server');
  expect(() => issueToken(admin, token)).toThrow('200 tokens');
  expect(issueLinkOfStart(admin, token)).toEqual([{ type: 'token-issued', token }]);
});
