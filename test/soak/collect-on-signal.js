// Preloaded into the soak's replicas, which run with --expose-gc.
process.on('SIGUSR2', () => globalThis.gc());
