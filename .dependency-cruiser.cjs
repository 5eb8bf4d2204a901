// Each layer imports only from the layers before it. Folders that share a layer don't import each other.
const pure = [['k8s'], ['inventory'], ['expression'], ['ledger'], ['policy'], ['engine']];
const layers = [
  ['util'],
  ...pure,
  ['files', 'kube'],
  ['certs'],
  ['replica'],
  ['webhook', 'audit', 'offline', 'convert'],
  ['controllers', 'report'],
  ['server'],
  ['cli'],
];

const anyOf = (folders) => `^src/(${folders.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    forbid('no-dev-dependencies', {}, { dependencyTypes: ['npm-dev'], pathNot: '@types/' }),
    forbid(
      'the-core-does-no-io',
      { path: anyOf(pure.flat()) },
      { dependencyTypes: ['core'], pathNot: '^(node:)?crypto$' },
    ),
    forbid('the-client-knows-no-policies', { path: anyOf(['kube']) }, { path: anyOf(pure.slice(1).flat()) }),
    forbid(
      'rule-types-are-reached-through-their-index',
      { pathNot: '^src/policy/rules/' },
      { path: '^src/policy/rules/', pathNot: '^src/policy/rules/index\\.ts$' },
    ),
    ...layers.slice(0, -1).flatMap((layer, position) =>
      layer.map((folder) => {
        const later = layers
          .slice(position)
          .flat()
          .filter((other) => other !== folder);
        return forbid(
          `${folder}-imports-only-earlier-layers`,
          { path: anyOf([folder]) },
          { path: anyOf(later) },
        );
      }),
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
