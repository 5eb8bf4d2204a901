import { apiVersionOf, type ApiResource } from '../../k8s/kinds.js';
import { generationOf, type KubeObject } from '../../k8s/kube-object.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { ObjectCache } from '../../kube/watch/object-cache.js';
import type { Webhook } from '../../policy/policy.js';
import { NAMES, type Installation } from '../../replica/installation.js';
import { Emitter } from '../../util/emitter.js';
import { deepEqual, isObject, listAt, objectAt, own, textAt, type Json } from '../../util/json.js';
import { callsIn, includesCalls, type SentCalls, type WebhookCalls } from './webhook-calls.js';
import { CONFIGURATIONS, type WebhookEndpoint } from './webhook-entries.js';

/** Without it, a controller of AKS's adds to every `namespaceSelector`, as often as that is undone. */
const ENFORCER_OFF = 'admissions.enforcer/disabled';

/** The parts of a configuration that are Tallygate's to write. */
export interface ConfigurationContent {
  readonly entries: readonly Json[];
  readonly isEnforcerOff: boolean;
}

const contentOf = (configuration: KubeObject | undefined): ConfigurationContent => ({
  entries: listAt(configuration, 'webhooks'),
  isEnforcerOff: textAt(configuration, 'metadata', 'annotations', ENFORCER_OFF) === 'true',
});

/** The cluster has looked at a write and will not have it, whatever time passes. */
export const isRefusal = (error: unknown): boolean => hasStatus(error, 400, 403, 413, 422);

const certificatesIn = (bundle: string): string[] => bundle.match(/-----BEGIN[^]*?-----END[^\n]*/g) ?? [];

/** One of Tallygate's two webhook configurations, as the cluster stores it. */
export class WebhookConfiguration {
  readonly resource: ApiResource;
  /** What its rules ask for. */
  calls: SentCalls = new Map();
  readonly changed = new Emitter();
  private readonly cache: ObjectCache;

  constructor(
    private readonly installation: Installation,
    readonly webhook: Webhook,
  ) {
    this.resource = CONFIGURATIONS[webhook];
    this.cache = new ObjectCache({
      ...installation,
      namespace: '',
      resource: this.resource,
      fieldSelector: `metadata.name=${NAMES.webhooks}`,
      onChange: (change) => {
        if (change) this.calls = callsIn(webhook, contentOf(change.after).entries);
        this.changed.emit();
      },
    });
  }

  start(): void {
    this.cache.start();
  }

  stop(): void {
    this.cache.stop();
  }

  health(): ReturnType<ObjectCache['health']> {
    return this.cache.health();
  }

  get exists(): boolean {
    return this.stored !== undefined;
  }

  get generation(): number {
    return generationOf(this.stored);
  }

  get content(): ConfigurationContent {
    return contentOf(this.stored);
  }

  asksFor(calls: WebhookCalls): boolean {
    return includesCalls(this.calls, calls);
  }

  matches({ entries, isEnforcerOff }: ConfigurationContent): boolean {
    return this.content.isEnforcerOff === isEnforcerOff && deepEqual(this.content.entries, entries);
  }

  /** The fields in which it differs from this. */
  differencesFrom({ entries, isEnforcerOff }: ConfigurationContent): string[] {
    const stored = this.content;
    const fields =
      stored.entries.length === entries.length
        ? entries.flatMap((entry, at) => differingFields(entry, stored.entries[at]))
        : ['webhooks'];
    return [...new Set(fields), ...(stored.isEnforcerOff === isEnforcerOff ? [] : ['annotations'])];
  }

  /** Whether every entry trusts every CA in the bundle. */
  trusts(caBundle: string): boolean {
    const bundles = this.content.entries.map((entry) =>
      Buffer.from(textAt(entry, 'clientConfig', 'caBundle') ?? '', 'base64').toString(),
    );
    return (
      bundles.length > 0 &&
      bundles.every((bundle) => certificatesIn(caBundle).every((certificate) => bundle.includes(certificate)))
    );
  }

  /** Resolves with what is stored, which is not what was sent if the cluster adjusts webhook configurations. */
  async write(
    webhooks: readonly Json[],
    { address }: WebhookEndpoint,
    { dryRun = false } = {},
  ): Promise<ConfigurationContent> {
    const { resource, stored } = this;
    const { client } = this.installation;
    // One that Tallygate made would outlive an uninstall, and block the cluster.
    if (!stored && !('url' in address)) throw new Error(`the ${resource.kind} does not exist`);
    const annotations = { ...objectAt(stored, 'metadata', 'annotations'), [ENFORCER_OFF]: 'true' };
    const metadata = { ...objectAt(stored, 'metadata'), name: NAMES.webhooks, annotations };
    const object = { ...stored, apiVersion: apiVersionOf(resource), kind: resource.kind, metadata, webhooks };
    const result = await client[stored ? 'replace' : 'create'](resource, object, { dryRun });
    if (!dryRun) this.cache.remember(result);
    return contentOf(result);
  }

  private get stored(): KubeObject | undefined {
    return this.cache.get(NAMES.webhooks);
  }
}

function differingFields(left: Json | undefined, right: Json | undefined): string[] {
  const fields = [left, right].flatMap((entry) => (isObject(entry) ? Object.keys(entry) : []));
  return fields.filter((field) => !deepEqual(own(left, field), own(right, field)));
}
