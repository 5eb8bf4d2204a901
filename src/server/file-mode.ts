import { DirectoryCertificates } from '../certs/directory-certificates.js';
import { PolicySet } from '../engine/policy-set.js';
import { serverDefaultsOf, StaticEngine } from '../engine/static-engine.js';
import { ObjectFiles } from '../files/object-files.js';
import { KINDS_WITH_DEFAULTS } from '../k8s/api-server/server-defaults.js';
import { builtinCatalog } from '../k8s/builtins.js';
import { withCustomKinds } from '../k8s/custom-kinds.js';
import { LocalRates } from '../ledger/rates/rates.js';
import { systemClock as clock } from '../util/clock.js';
import type { Backend } from '../webhook/backend.js';
import type { Mode, ModeParts } from './mode.js';
import { loadPolicyFiles, Reloading } from './reloading.js';
import type { ServerState } from './server-state.js';
import { LOCAL_CERT_DIR } from './settings.js';

const LOCAL_HOSTS = ['localhost', '127.0.0.1', '::1'];
const ALL_ADDRESSES = ['0.0.0.0', '::'];

/** Policies and inventory from files. Nothing is stored, so no holds are taken. */
export function fileMode({ settings, logger, onCertificates }: ModeParts): Mode {
  const { policies, inventory, host, url } = settings;
  const named = [host, url && new URL(url).hostname].flatMap((name) =>
    name && !ALL_ADDRESSES.includes(name) ? name : [],
  );
  const certificates = new DirectoryCertificates({
    clock,
    logger,
    directory: settings.certDir ?? LOCAL_CERT_DIR,
    validityMs: settings.certificateValidity,
    hosts: [...new Set([...LOCAL_HOSTS, ...named])],
    onChange: onCertificates,
  });

  let staticEngine = StaticEngine.empty(new PolicySet([]), builtinCatalog, clock);
  const localRates = new LocalRates(clock);
  let isStarted = false;
  // A change builds everything anew beside what is in force, and then takes over at once.
  const load = async (): Promise<void> => {
    const objects = new ObjectFiles(inventory, {
      warn: (line) => logger.warn({ problem: line }, 'the inventory has a warning'),
    });
    const definitions = await objects.ofKinds(KINDS_WITH_DEFAULTS);
    const catalog = withCustomKinds(builtinCatalog, definitions);
    const { set } = await loadPolicyFiles(policies, catalog, logger);
    const next = StaticEngine.empty(set, catalog, clock, {
      serverDefaults: serverDefaultsOf(definitions, catalog),
      localRates,
    });
    for await (const object of objects.storedObjects()) next.store(object);
    if (next.policies.policies.length === 0)
      logger.warn({ paths: policies }, 'no policy was found, so everything is admitted');
    staticEngine = next;
  };
  const files = new Reloading([...policies, ...inventory], load, logger);

  const whyNotReady = (): string | undefined =>
    isStarted ? undefined : 'the policies and the inventory are loading';
  const backend: Backend = {
    engine: () => staticEngine.engine,
    catalog: () => staticEngine.catalog,
    whyNotDeciding: whyNotReady,
    accepts: () => true,
  };
  const state: ServerState = {
    whyNotReady,
    policies: () => staticEngine.policies,
    inventory: () => staticEngine.inventory,
    policyStates: () =>
      staticEngine.policies.policies.map(({ name, generation, hash }) => ({
        name,
        source: 'file',
        generation,
        hash,
        enforced: !files.error,
        error: files.error,
      })),
    registrations: () => [],
    staleness: () => new Map(staticEngine.inventory.sources().map(({ name }) => [name, 0])),
    holds: () => 0,
    allowances: () => 0,
    isLeader: () => false,
    certificateExpiry: () => (isStarted ? certificates.current().expiresAt : undefined),
  };
  return {
    backend,
    state,
    async start() {
      await files.start();
      await certificates.start();
      isStarted = true;
    },
    open: () => undefined,
    stop() {
      files.stop();
      certificates.stop();
      return Promise.resolve();
    },
    certificates: () => certificates.current(),
  };
}
