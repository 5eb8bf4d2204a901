import { ApiError } from '../cluster/api-error.js';
import { ObjectCache } from '../cluster/object-cache.js';
import { GATE_LEDGERS, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from '../cluster/resources.js';
import type { Webhook } from '../engine/policy.js';
import { API_VERSION } from '../engine/schema.js';
import { messageOf } from '../model/errors.js';
import { deepEqual, listAt, textAt, type Json } from '../model/json.js';
import { apiVersionOf, type ApiResource } from '../model/kinds.js';
import { NAMES, type Installation } from './installation.js';
import { Reconciler } from './reconciler.js';
import {
  configurationFor,
  PROBE_LABEL,
  type Calls,
  type Configuration,
  type Endpoint,
} from './webhook-entries.js';

export interface RegistrationOptions {
  readonly webhook: Webhook;
  /** Undefined unless this replica is the elected one. */
  readonly wanted: () => { calls: Calls; endpoint: Endpoint } | undefined;
  readonly onChange: () => void;
}

const FIRST_PROBE_GAP_MS = 10;
const LONGEST_PROBE_GAP_MS = 2000;
/** The API server takes up a configuration within milliseconds, so by this many probes something is wrong. */
const PATIENT_PROBES = 7;

const certificatesIn = (bundle: string): string[] => bundle.match(/-----BEGIN[^]*?-----END[^\n]*/g) ?? [];

/** Keeps one webhook configuration to what the policies need, and proves that the API server uses it. */
export class Registration {
  /** Why nothing new can be proven. */
  problem?: string;
  /** What the API server is seen to send. Undefined until this replica, once elected, has found out. */
  private proven?: Calls;
  private provenHash?: string;
  /** As stored, which is not as sent if something in the cluster adjusts webhook configurations. */
  private written?: { hash: string; entries: readonly Json[] };
  private probes = 0;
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
    const own = [...calls].filter(([, { webhook }]) => webhook === this.options.webhook);
    if (own.length === 0) return true;
    return (
      this.proven &&
      own.every(
        ([key, { failsClosed }]) =>
          this.proven?.has(key) && (this.proven.get(key)?.failsClosed === true || !failsClosed),
      )
    );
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
      this.proven = this.provenHash = this.written = undefined;
      return;
    }
    const { synced, error } = this.cache.health();
    if (!synced)
      return error && this.conclude(new Map(), `its ${this.resource.kind} can't be read: ${error.message}`);

    const configuration = configurationFor(this.options.webhook, wanted.calls, wanted.endpoint);
    try {
      await this.store(configuration, wanted.calls, 'url' in wanted.endpoint.address);
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 409)
        this.conclude(
          this.proven ?? new Map(),
          `its ${this.resource.kind} can't be written: ${messageOf(error)}`,
        );
      throw error;
    }
    if (this.provenHash !== configuration.hash) await this.probe(configuration.hash, wanted.calls);
  }

  private async store({ hash, entries }: Configuration, calls: Calls, mayCreate: boolean): Promise<void> {
    const isAsWritten = deepEqual(this.storedEntries, this.written?.entries);
    if (deepEqual(this.storedEntries, entries)) this.written = { hash, entries };
    if (this.written?.hash === hash && deepEqual(this.storedEntries, this.written.entries)) return;

    // Until the next proof, the API server may be using either version; and after tampering, anything.
    const inBoth = [...(isAsWritten ? (this.proven ?? []) : [])].flatMap(([key, call]) =>
      calls.has(key)
        ? [[key, { ...call, failsClosed: call.failsClosed && calls.get(key)?.failsClosed === true }] as const]
        : [],
    );
    [this.provenHash, this.probes] = [undefined, 0];
    if (this.proven) this.conclude(new Map(inBoth));

    const { client } = this.installation;
    const stored = this.cache.get(NAMES.webhooks);
    // One that Tallygate made would outlive an uninstall, and block the cluster.
    if (!stored && !mayCreate) throw new Error('it does not exist; install the chart, which ships it');
    const blank = {
      apiVersion: apiVersionOf(this.resource),
      kind: this.resource.kind,
      metadata: { name: NAMES.webhooks },
    };
    const object = { ...(stored ?? blank), webhooks: entries };
    const result = await (stored
      ? client.replace(this.resource, object)
      : client.create(this.resource, object));
    this.written = { hash, entries: listAt(result, 'webhooks') };
    this.cache.remember(result);
  }

  /** The probe entry refuses a dry run with the hash in its path, and so tells which version the API server used. */
  private async probe(hash: string, calls: Calls): Promise<void> {
    const { client, namespace } = this.installation;
    const metadata = { name: 'probe', namespace, labels: { [PROBE_LABEL]: this.options.webhook } };
    const answer = await client
      .create(GATE_LEDGERS, { apiVersion: API_VERSION, kind: GATE_LEDGERS.kind, metadata }, { dryRun: true })
      .then(() => 'the API server does not call it yet', messageOf);
    if (answer.endsWith(`denied the request: ${hash}`)) {
      [this.provenHash, this.probes] = [hash, 0];
      return this.conclude(calls);
    }
    this.reconciler.triggerAfter(Math.min(FIRST_PROBE_GAP_MS * 2 ** this.probes, LONGEST_PROBE_GAP_MS));
    if (++this.probes < PATIENT_PROBES) return;
    if (this.probes === PATIENT_PROBES)
      this.installation.logger.warn({ error: answer }, 'the API server is not seen to call the webhook');
    this.conclude(new Map(), this.probes === PATIENT_PROBES ? `the probe fails: ${answer}` : this.problem);
  }

  private conclude(proven: Calls, problem?: string): void {
    [this.proven, this.problem] = [proven, problem];
    this.options.onChange();
  }
}
