import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Ajv } from 'ajv';
import { SecretMask } from '../../libs/agent-host/observations/secret-mask.js';
import { apiOf, Forge } from '../../libs/agent-host/remotes/forge.js';

const TOKEN = 'the-token-of-the-forge';
/** `npm test` takes it from the package @octokit/openapi. */
const description = JSON.parse(
  readFileSync('node_modules/.cache/test-tools/api.github.com.json', 'utf8'),
  // OpenAPI allows `nullable` without a type, and the validator does not.
  (_, value) => (value?.nullable === true && !value.type ? { ...value, nullable: undefined } : value),
);
const { components, paths } = description;
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, inlineRefs: false });
ajv.addSchema({ components: { schemas: components.schemas } }, 'github');
const resolved = (part) =>
  part?.$ref
    ? part.$ref
        .split('/')
        .slice(1)
        .reduce((at, key) => at[key], description)
    : part;

function faultsOf(schema, value) {
  const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"github#/')));
  return validate(value) ? [] : [ajv.errorsText(validate.errors)];
}

/** How a request and its answer depart from the description. */
function departures(method, url, body, status, answer) {
  const path = url.pathname
    .replace('/api/v3/repos/acme/app', '/repos/{owner}/{repo}')
    .replace(/\d+$/, '{pull_number}');
  const { parameters, requestBody, responses } = paths[path][method.toLowerCase()];
  const bodySchema = requestBody?.content['application/json'].schema;
  const schemaOf = (name) =>
    parameters.map(resolved).find((one) => one.in === 'query' && one.name === name)?.schema ?? false;
  const content = resolved(responses[status])?.content?.['application/json'];
  return [
    ...[...url.searchParams].flatMap(([name, value]) =>
      faultsOf(schemaOf(name), /^\d+$/.test(value) ? Number(value) : value),
    ),
    ...(body ? faultsOf({ ...bodySchema, additionalProperties: false }, body) : []),
    // It describes neither a redirect nor a bad login for each route.
    ...(status === 301
      ? []
      : faultsOf(status === 401 ? components.schemas['basic-error'] : (content?.schema ?? false), answer)),
  ];
}

const example = components.examples['pull-request'].value;
/** The description's own example, without the two lists that do not fit its schema. */
function pull(changes = {}, repository = example.base.repo.id) {
  const head = { ...example.head, ref: 'decklog/pr/1', repo: { ...example.head.repo, id: repository } };
  return {
    ...example,
    number: 7,
    state: 'open',
    merged: false,
    merged_at: null,
    labels: [],
    requested_teams: [],
    head,
    ...changes,
  };
}

let forge, answers, requests, faults;
const server = createServer(async (request, response) => {
  const [url, sent] = [new URL(request.url, 'http://github'), await text(request)];
  const [status, answer] = answers.shift();
  const body = sent ? JSON.parse(sent) : undefined;
  requests.push({ line: `${request.method} ${request.url}`, body, headers: request.headers });
  faults.push(...departures(request.method, url, body, status, answer));
  response.writeHead(status, { location: '/elsewhere' }).end(JSON.stringify(answer));
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const repository = `http://127.0.0.1:${server.address().port}/acme/app`;
  const context = { env: { DECKLOG_T: `${TOKEN}\n` }, mask: new SecretMask([TOKEN]) };
  forge = new Forge({ kind: 'github', tokenEnv: 'DECKLOG_T', repository }, context);
});
beforeEach(() => void ([requests, faults] = [[], []]));
afterEach(() => expect([answers, faults]).toEqual([[], []]));
afterAll(() => void server.close());

it('finds the API of each kind of GitHub, and would notice a request that departs from it', () => {
  answers = [];
  expect(apiOf('github', 'https://github.com')).toBe(description.servers[0].url);
  expect(apiOf('github', 'https://acme.ghe.com')).toBe('https://api.acme.ghe.com');
  expect(apiOf('github', 'https://github.com.example')).toBe('https://github.com.example/api/v3');
  const url = new URL('http://github/api/v3/repos/acme/app/pulls?branch=a');
  expect(departures('POST', url, { head: 'a' }, 201, {})).toHaveLength(3);
});

it('opens a pull request, and finds it the next time', async () => {
  answers = [
    [200, []],
    [201, pull()],
    [200, [pull()]],
  ];
  const opened = { url: example.html_url, number: 7, state: 'open' };
  expect(await forge.propose('decklog/pr/1', 'main', 'Fix it\n\nBecause.\n')).toEqual(opened);
  expect(await forge.propose('decklog/pr/1', 'main', 'Fix more')).toEqual(opened);
  expect(requests.slice(0, 2)).toMatchObject([
    {
      line: 'GET /api/v3/repos/acme/app/pulls?state=open&page=1&head=acme%3Adecklog%2Fpr%2F1',
      headers: {
        authorization: `Bearer ${TOKEN}`,
        'user-agent': 'decklog',
        'x-github-api-version': '2022-11-28',
      },
    },
    { body: { title: 'Fix it', body: 'Because.', head: 'decklog/pr/1', base: 'main' } },
  ]);
});

it("reads its state, and lands work on a fork's pull request on the base", async () => {
  const merged = { state: 'closed', merged: true, merged_at: example.created_at };
  answers = [pull({ state: 'closed' }), pull(merged), pull(), pull({}, 1)].map((answer) => [200, answer]);
  expect(await forge.read(7)).toEqual({ url: example.html_url, number: 7, state: 'closed' });
  expect(await forge.read(7)).toMatchObject({ state: 'merged', mergeCommit: example.merge_commit_sha });
  expect([await forge.branchOf(7), await forge.branchOf(7)]).toEqual(['decklog/pr/1', example.base.ref]);
});

it.each([
  [
    401,
    { message: `Bad credentials ${TOKEN}` },
    'GitHub answered 401: Bad credentials [masked].',
    'has expired',
  ],
  [
    403,
    { message: 'Resource not accessible' },
    'GitHub answered 403: Resource not accessible.',
    'may read and write',
  ],
  [
    422,
    {
      message: 'Validation Failed',
      documentation_url: '',
      errors: [
        { code: 'custom', message: 'No commits' },
        { code: 'invalid', field: 'base' },
      ],
    },
    'GitHub answered 422: Validation Failed. No commits. base: invalid.',
    '',
  ],
  [301, {}, 'GitHub answered 301.', 'is still at'],
])('says why it was refused with %d', async (status, answer, message, remedy) => {
  answers = [
    [200, []],
    [status, answer],
  ];
  const error = await forge.propose('decklog/pr/1', 'main', 'Fix it').catch((thrown) => thrown);
  expect([error.message, error.suggestion ?? '']).toEqual([message, expect.stringContaining(remedy)]);
});
