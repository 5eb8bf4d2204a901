import type { KindCatalog } from '../../k8s/kinds.js';
import type { Policy, Webhook } from '../../policy/policy.js';
import type { Installation } from '../../replica/installation.js';
import type { PolicyLoader } from '../../replica/policies/policy-loader.js';
import { Emitter, type Observable } from '../../util/emitter.js';
import type { Controller } from '../manager.js';
import type { Cause } from '../status/status.js';
import { ForeignEdits } from './foreign-edits.js';
import { Registration, type Wanted } from './registration.js';
import { callsFor, callsOf, type WebhookCalls } from './webhook-calls.js';
import type { WebhookConfiguration } from './webhook-configuration.js';
import type { WebhookConfigurations } from './webhook-configurations.js';
import type { WebhookEndpoint } from './webhook-entries.js';

interface RegistrationsParts {
  readonly configurations: WebhookConfigurations;
  readonly loader: PolicyLoader;
  readonly catalog: () => KindCatalog;
  readonly endpoint: () => WebhookEndpoint;
  readonly endpointChanged: Observable;
  readonly isElected: () => boolean;
}

/** How a webhook configuration stands, as one replica sees it. Only the elected one knows more than `isFilledIn`. */
export interface RegistrationState {
  readonly webhook: Webhook;
  readonly isFilledIn: boolean;
  readonly isContested: boolean;
  readonly foreignEdits: number;
  readonly rejectedCalls: number;
}

/** Whether the requests that a policy needs reach Tallygate. */
interface Reach {
  /** By the stored rules, which every replica sees, unless a probe from this one has said otherwise. */
  readonly isRegistered: boolean;
  /** Whether this replica has probed, as only the elected one does. `cause` is the probe's finding. */
  readonly isProbed: boolean;
  readonly cause?: Cause;
}

interface Kept {
  readonly configuration: WebhookConfiguration;
  /** They outlast a term, since a metric counts them. */
  readonly edits: ForeignEdits;
  /** Only while this replica is elected. */
  registration?: Registration;
}

/** Keeps both webhook configurations while this replica is elected, and on any replica says how they stand. */
export class Registrations implements Controller {
  /** `reachOf` may have a new answer. */
  readonly changed = new Emitter();
  private readonly both: readonly Kept[];
  /** The calls that the policies need, and what they were worked out from. */
  private needed?: { from: readonly object[]; calls: WebhookCalls };
  /** Every scrape and every pass over status asks about every policy, and one on `*` has hundreds of calls. */
  private known?: { catalog: KindCatalog; reaches: WeakMap<Policy, Reach> };

  constructor(
    private readonly installation: Installation,
    private readonly parts: RegistrationsParts,
  ) {
    const { both, changed } = parts.configurations;
    this.both = both.map((configuration) => ({ configuration, edits: new ForeignEdits(installation.clock) }));
    changed.subscribe(this.onChange);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { installation, parts, onChange } = this;
    signal.addEventListener('abort', () => {
      for (const kept of this.both) kept.registration = undefined;
      this.needed = undefined;
      onChange();
    });
    const wanted = (): Wanted | undefined => this.wanted();
    await Promise.all(
      this.both.map((kept) => {
        const { configuration, edits } = kept;
        kept.registration = new Registration(installation, { configuration, edits, wanted, onChange });
        return kept.registration.run(signal, [parts.loader.loaded, parts.endpointChanged]);
      }),
    );
  }

  states(): RegistrationState[] {
    return this.both.map(({ configuration, edits, registration }) => ({
      webhook: configuration.webhook,
      isFilledIn: configuration.content.entries.length > 0,
      isContested: registration?.isContested ?? false,
      foreignEdits: edits.total,
      rejectedCalls: registration?.rejectedCalls ?? 0,
    }));
  }

  reachOf(policy: Policy): Reach {
    const catalog = this.parts.catalog();
    if (this.known?.catalog !== catalog) this.known = { catalog, reaches: new WeakMap() };
    const reach = this.known.reaches.get(policy) ?? this.findReach(callsFor([policy], catalog));
    this.known.reaches.set(policy, reach);
    return reach;
  }

  private readonly onChange = (): void => {
    this.known = undefined;
    this.changed.emit();
  };

  private findReach(all: WebhookCalls): Reach {
    const reaches = this.both.map(({ configuration, registration }): Reach => {
      const calls = callsOf(configuration.webhook, all);
      const isCovered = calls.size === 0 || registration?.covers(calls);
      return {
        isRegistered: isCovered ?? configuration.asksFor(calls),
        isProbed: isCovered !== undefined,
        cause: isCovered === false ? registration?.whyNotCovered(calls) : undefined,
      };
    });
    return {
      isRegistered: reaches.every(({ isRegistered }) => isRegistered),
      isProbed: reaches.every(({ isProbed }) => isProbed),
      cause: reaches.find(({ cause }) => cause)?.cause,
    };
  }

  /** A generation is registered while its indexes are built, and the one before it until it is out of force. */
  private wanted(): Wanted | undefined {
    const { isElected, loader, endpoint } = this.parts;
    if (!isElected()) return undefined;
    const { active, accepted } = loader;
    const catalog = this.parts.catalog();
    const from = [active, accepted, catalog];
    if (!this.needed?.from.every((input, at) => input === from[at]))
      this.needed = {
        from,
        calls: callsFor(new Set([...active.policies, ...accepted.policies]), catalog, { withWarnings: true }),
      };
    return { calls: this.needed.calls, endpoint: endpoint() };
  }
}
