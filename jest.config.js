import { availableParallelism } from 'node:os';

// Tests talk only to servers of their own, and every Node process that they start would parse this file first.
delete process.env.NODE_EXTRA_CA_CERTS;

const support = (name) => `<rootDir>/test/support/jest/${name}.js`;

const shared = {
  testEnvironment: support('environment'),
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: { '\\.ts$': support('transform') },
};

export default {
  // More workers than cores, since a cluster test spends much of its time waiting. With still more, replicas
  // are starved until their peers give them up.
  maxWorkers: availableParallelism() + 1,
  testSequencer: support('sequencer'),
  // Generous on purpose: tests wait for conditions, and a control plane shares the cores with them.
  testTimeout: 180_000,
  projects: [
    { ...shared, displayName: 'unit', testMatch: ['<rootDir>/test/{unit,cli}/**/*.test.ts'] },
    {
      ...shared,
      displayName: 'cluster',
      globalSetup: support('cluster-setup'),
      testMatch: ['<rootDir>/test/cluster/**/*.test.ts'],
    },
  ],
};
