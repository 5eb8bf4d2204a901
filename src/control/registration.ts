import { hasStatus } from '../cluster/api-error.js';
import { ObjectCache } from '../cluster/object-cache.js';
import { GATE_LEDGERS, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from '../cluster/resources.js';
import type { Webhook } from '../engine/policy.js';
import { API_VERSION } from '../engine/schema.js';
import { messageOf } from '../model/errors.js';
import { deepEqual, listAt, textAt, type Json } from '../model/json.js';
import { apiVersionOf, type ApiResource } from '../model/kinds.js';
import { generationOf, type KubeObject } from '../model/kube-object.js';
import { NAMES, type Installation } from './installation.js';
import { Reconciler } from './reconciler.js';
import {
  commonCalls,
  configurationFor,
  includesCalls,
  PROBE_LABEL,
  type Calls,
  type Endpoint,
} from './webhook-entries.js';

export interface Wanted {
  readonly calls: Calls;
  readonly endpoint: Endpoint;
}

export interface RegistrationOptions {
  readonly webhook: Webhook;
  /** Undefined unless this replica is the elected one. */
  readonly wanted: () => Wanted | undefined;
  readonly onChange: () => void;
}

/** A stored version of the configuration, on its way to being proven. */
interface Version {
  readonly hash: string;
  readonly generation: number;
  /** As stored, which is not as sent if something in the cluster adjusts webhook configurations. */
  readonly entries: readonly Json[];
  /** On the monotonic clock. */
  readonly since: number;
  failedProbes: number;
  isProven: boolean;
}

const FIRST_PROBE_GAP_MS = 10;
const LONGEST_PROBE_GAP_MS = 2000;
// The API server takes up a configuration within milliseconds. Past both of these, something is wrong.
const PATIENT_PROBES = 3;
const PATIENCE_MS = 3000;

const PROBE_ANSWER = /denied the request: ([\da-f]+)$/;
const NO_CALLS: Calls = new Map();

const certificatesIn = (bundle: string): string[] => bundle.match(/-----BEGIN[^]*?-----END[^\n]*/g) ?? [];

/** Keeps one webhook configuration to what the policies need, and proves that the API server uses it. */
export class Registration {
  /** Why nothing new can be proven. */
  problem?: string;
  /** What the API server is seen to send. Undefined until this replica, once elected, has found out. */
  private proven?: Calls;
  private version?: Version;
  private readonly resource: ApiResource;
  private readonly cache: ObjectCache;
  private readonly reconciler: Reconciler;

  constructor(
    private readonly installation: Installation,
    private readonly options: RegistrationOptions,
  ) {
    this.resource = options.webhook === 'validate' ? VALIDATING_WEBHOOKS : MUTATING_WEBHOOKS;
    this.reconciler = new Reconciler(`keep its ${this.resource.kind}`, () => this.register(), installation);
    const onChange = (): void => {
      this.reconciler.trigger();
      options.onChange();
    };
    this.cache = new ObjectCache({
      ...installation,
      namespace: '',
      resource: this.resource,
      fieldSelector: `metadata.name=${NAMES.webhooks}`,
      onChange,
    });
  }

  start(): void {
    this.cache.start();
  }

  stop(): void {
    this.cache.stop();
    this.reconciler.stop();
  }

  reconsider(): void {
    this.reconciler.trigger();
  }

  /** Whether the API server is seen to make these calls; undefined if that is not known yet. */
  covers(calls: Calls): boolean | undefined {
    const own = new Map([...calls].filter(([, { webhook }]) => webhook === this.options.webhook));
    return own.size === 0 || (this.proven && includesCalls(this.proven, own));
  }

  /** Whether every entry trusts every CA in the bundle. */
  trusts(caBundle: string): boolean {
    const bundles = this.storedEntries.map((entry) =>
      Buffer.from(textAt(entry, 'clientConfig', 'caBundle') ?? '', 'base64').toString(),
    );
    return (
      bundles.length > 0 &&
      bundles.every((bundle) => certificatesIn(caBundle).every((certificate) => bundle.includes(certificate)))
    );
  }

  private get storedEntries(): readonly Json[] {
    return listAt(this.cache.get(NAMES.webhooks), 'webhooks');
  }

  private async register(): Promise<void> {
    const wanted = this.options.wanted();
    if (!wanted) {
      this.proven = this.problem = this.version = undefined;
      return;
    }
    const { synced, error } = this.cache.health();
    if (!synced) {
      if (error) this.conclude(NO_CALLS, `its ${this.resource.kind} can't be read: ${error.message}`);
      return;
    }
    const version = this.storedVersion(wanted) ?? (await this.store(wanted));
    if (version !== this.version) this.problem = undefined;
    this.version = version;
    if (!version.isProven) await this.probe(version, wanted.calls);
  }

  /** Undefined unless what is stored is what is wanted. */
  private storedVersion({ calls, endpoint }: Wanted): Version | undefined {
    const known = deepEqual(this.storedEntries, this.version?.entries) ? this.version : undefined;
    const generation = known?.generation ?? generationOf(this.cache.get(NAMES.webhooks));
    const { hash, entries } = configurationFor(this.options.webhook, calls, endpoint, generation);
    if (known?.hash === hash) return known;
    return deepEqual(this.storedEntries, entries) ? this.newVersion(hash, generation, entries) : undefined;
  }

  private async store({ calls, endpoint }: Wanted): Promise<Version> {
    if (this.version) this.version.isProven = false;
    // Until the next proof, the API server may be using either version; and after tampering, anything.
    const isIntact = deepEqual(this.storedEntries, this.version?.entries);
    if (this.proven) this.conclude(isIntact ? commonCalls(this.proven, calls) : NO_CALLS, this.problem);

    const stored = this.cache.get(NAMES.webhooks);
    const generation = generationOf(stored) + 1;
    const { hash, entries } = configurationFor(this.options.webhook, calls, endpoint, generation);
    try {
      const result = await this.write(stored, entries, endpoint);
      this.cache.remember(result);
      return this.newVersion(hash, generation, listAt(result, 'webhooks'));
    } catch (error) {
      const problem = `its ${this.resource.kind} can't be written: ${messageOf(error)}`;
      if (!hasStatus(error, 409)) this.conclude(this.proven ?? NO_CALLS, problem);
      throw error;
    }
  }

  private write(
    stored: KubeObject | undefined,
    webhooks: readonly Json[],
    { address }: Endpoint,
  ): Promise<KubeObject> {
    const { resource } = this;
    const { client } = this.installation;
    if (stored) return client.replace(resource, { ...stored, webhooks });
    // One that Tallygate made would outlive an uninstall, and block the cluster.
    if (!('url' in address)) throw new Error('it does not exist; install the chart, which ships it');
    const metadata = { name: NAMES.webhooks };
    return client.create(resource, {
      apiVersion: apiVersionOf(resource),
      kind: resource.kind,
      metadata,
      webhooks,
    });
  }

  private newVersion(hash: string, generation: number, entries: readonly Json[]): Version {
    const since = this.installation.clock.monotonic();
    return { hash, generation, entries, since, failedProbes: 0, isProven: false };
  }

  /** The probe entry refuses a dry run with the hash in its path, and so tells which version the API server used. */
  private async probe(version: Version, calls: Calls): Promise<void> {
    const { client, clock, logger, namespace } = this.installation;
    const metadata = { name: 'probe', namespace, labels: { [PROBE_LABEL]: this.options.webhook } };
    const answer = await client
      .create(GATE_LEDGERS, { apiVersion: API_VERSION, kind: GATE_LEDGERS.kind, metadata }, { dryRun: true })
      .then(() => 'the API server does not call it yet', messageOf);
    const hashInUse = PROBE_ANSWER.exec(answer)?.[1];
    version.isProven = hashInUse === version.hash;
    if (version.isProven) {
      this.conclude(calls, undefined);
      return;
    }

    const gapMs = FIRST_PROBE_GAP_MS * 2 ** version.failedProbes++;
    this.reconciler.triggerAfter(Math.min(gapMs, LONGEST_PROBE_GAP_MS));
    if (version.failedProbes < PATIENT_PROBES || clock.monotonic() - version.since < PATIENCE_MS) return;
    if (!this.problem) logger.warn({ error: answer }, 'the API server is not seen to call the webhook');
    // An API server that is only slow still makes the calls that both versions have.
    const stillProven = hashInUse === undefined ? undefined : this.proven;
    const cause = hashInUse === undefined ? answer : 'the API server still uses an earlier configuration';
    // The first failure's text stays, since status is written whenever it changes.
    this.conclude(stillProven ?? NO_CALLS, this.problem ?? `the probe fails: ${cause}`);
  }

  private conclude(proven: Calls, problem: string | undefined): void {
    this.proven = proven;
    this.problem = problem;
    this.options.onChange();
  }
}
