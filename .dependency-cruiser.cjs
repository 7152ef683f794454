// `npm run lint` holds these rules through scripts/check-imports.mjs, which adds one: no circle of sibling folders.

/** Each library may import only those before it. */
const LIBRARIES = [
  'contracts',
  'event-log',
  'event-sourcing',
  'agent-host',
  'client',
  'settings',
  'api',
  'servers',
  'access',
  'withholding',
  'hosts',
  'conversations',
  'executions',
  'tasks',
  'people',
  'inbox',
  'usage',
  'search',
  'audit',
  'operations',
  'erasure',
];

/** These import by path, since an index would load far more than they need. */
const IMPORT_BY_PATH = '^(apps/(cli|worker)|libs/search/thread)/';

const rules = [
  ...LIBRARIES.map((library, place) => ({
    name: 'one-way',
    comment: 'A library imports only those before it in .dependency-cruiser.cjs.',
    from: { path: `^libs/${library}/` },
    to: { path: '^libs/', pathNot: `^libs/(${LIBRARIES.slice(0, place + 1).join('|')})/` },
  })),
  {
    name: 'listed-library',
    comment: 'Give a new library its place in .dependency-cruiser.cjs.',
    from: { path: '^libs/', pathNot: `^libs/(${LIBRARIES.join('|')})/` },
    to: { path: '^libs/' },
  },
  {
    name: 'only-contracts',
    comment: 'The host and the client run away from the server, and share only contracts with it.',
    from: { path: '^libs/(agent-host|client)/' },
    to: { path: '^libs/', pathNot: '^libs/($1|contracts)/' },
  },
  {
    name: 'no-app-in-library',
    from: { path: '^libs/' },
    to: { path: '^apps/' },
  },
  {
    name: 'no-test-in-product',
    from: { path: '^(apps|libs)/' },
    to: { path: '^(test|bench)/|\\.test\\.ts$' },
  },
  {
    name: 'through-index',
    comment: "Import another library's index.ts. Only contracts, which browsers load too, is open by path.",
    from: { path: '^((?:apps|libs)/[^/]+)/', pathNot: IMPORT_BY_PATH },
    to: { path: '^libs/', pathNot: '^($1|libs/contracts)/|^libs/[^/]+/index\\.ts$' },
  },
  {
    name: 'no-circle',
    comment: 'Move what both need into a file that imports neither.',
    from: {},
    to: { circular: true },
  },
  {
    name: 'resolvable',
    comment: 'An import that cannot be followed would escape every other rule.',
    from: {},
    to: { path: '^\\.', couldNotResolve: true },
  },
];

/** @type {import('dependency-cruiser').IConfiguration} */
module.exports = {
  forbidden: rules.map((rule) => ({ severity: 'error', ...rule })),
  options: {
    // Type imports count too.
    tsPreCompilationDeps: true,
    doNotFollow: { path: '^(test|bench)/|\\.test\\.ts$' },
    exclude: { path: 'node_modules' },
    skipAnalysisNotInRules: true,
  },
};
