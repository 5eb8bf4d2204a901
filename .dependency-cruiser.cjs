// Each layer imports only from the layers before it. Folders that share a layer don't import each other.
const pure = [['model'], ['expression'], ['inventory'], ['ledger'], ['rules'], ['engine']];
const layers = [
  ...pure,
  ['files', 'cluster'],
  ['control'],
  ['webhook', 'audit', 'convert', 'offline'],
  ['cli'],
];

const anyOf = (folders) => `^src/(${folders.join('|')})/`;

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    {
      name: 'the-core-does-no-io',
      severity: 'error',
      from: { path: anyOf(pure.flat()) },
      to: { dependencyTypes: ['core'], pathNot: '^(node:)?crypto$' },
    },
    {
      name: 'no-dev-dependencies',
      severity: 'error',
      from: {},
      to: { dependencyTypes: ['npm-dev'], pathNot: '@types/' },
    },
    ...layers.slice(0, -1).flatMap((layer, position) =>
      layer.map((folder) => ({
        name: `${folder}-imports-only-earlier-layers`,
        severity: 'error',
        from: { path: anyOf([folder]) },
        to: {
          path: anyOf(
            layers
              .slice(position)
              .flat()
              .filter((other) => other !== folder),
          ),
        },
      })),
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
