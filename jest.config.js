const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  // Transpile only: `tsc` checks the source, and tests carry no annotations.
  transform: {
    '\\.ts$': [
      'ts-jest',
      {
        useESM: true,
        tsconfig: {
          module: 'ESNext',
          target: 'ES2023',
          isolatedModules: true,
          esModuleInterop: true,
          rootDir: '.',
        },
      },
    ],
  },
};

export default {
  // Generous on purpose: tests wait for conditions, and a control plane shares the cores with them.
  testTimeout: 180_000,
  projects: [
    { ...shared, displayName: 'unit', testMatch: ['<rootDir>/test/{unit,cli}/**/*.test.ts'] },
    {
      ...shared,
      displayName: 'cluster',
      globalSetup: '<rootDir>/test/support/plane/global-setup.ts',
      testMatch: ['<rootDir>/test/cluster/**/*.test.ts'],
    },
  ],
};
