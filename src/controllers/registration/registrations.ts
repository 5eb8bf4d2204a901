import type { KindCatalog } from '../../k8s/kinds.js';
import type { Policy } from '../../policy/policy.js';
import type { Installation } from '../../replica/installation.js';
import type { Cause } from '../status/status.js';
import { Registration, type RegistrationOptions, type RegistrationState } from './registration.js';
import { callsFor } from './webhook-entries.js';

export interface RegistrationsOptions extends Omit<RegistrationOptions, 'webhook'> {
  readonly catalog: () => KindCatalog;
}

/** Whether the requests that a policy needs reach Tallygate. */
export interface Reach {
  /** By the stored rules, which every replica sees, unless a probe from this one has said otherwise. */
  readonly isRegistered: boolean;
  /** Whether this replica has probed, as only the elected one does. `cause` is the probe's finding. */
  readonly isProbed: boolean;
  readonly cause?: Cause;
}

/** Both webhook configurations. */
export class Registrations {
  private readonly both: readonly Registration[];
  /** Every scrape and every pass over status asks about every policy, and one on `*` has hundreds of calls. */
  private known?: { catalog: KindCatalog; reaches: WeakMap<Policy, Reach> };

  constructor(
    installation: Installation,
    private readonly options: RegistrationsOptions,
  ) {
    const onChange = (): void => {
      this.known = undefined;
      options.onChange();
    };
    this.both = (['validate', 'mutate'] as const).map(
      (webhook) => new Registration(installation, { webhook, wanted: options.wanted, onChange }),
    );
  }

  start(): void {
    for (const registration of this.both) registration.start();
  }

  stop(): void {
    for (const registration of this.both) registration.stop();
  }

  reconsider(): void {
    for (const registration of this.both) registration.reconsider();
  }

  /** Whether every entry trusts every CA in the bundle. */
  trusts(caBundle: string): boolean {
    return this.both.every(({ configuration }) => configuration.trusts(caBundle));
  }

  states(): RegistrationState[] {
    return this.both.map((registration) => registration.state());
  }

  reachOf(policy: Policy): Reach {
    const catalog = this.options.catalog();
    if (this.known?.catalog !== catalog) this.known = { catalog, reaches: new WeakMap() };
    const reach = this.known.reaches.get(policy) ?? this.findReach(policy, catalog);
    this.known.reaches.set(policy, reach);
    return reach;
  }

  private findReach(policy: Policy, catalog: KindCatalog): Reach {
    const calls = callsFor([policy], catalog);
    const covered = this.both.map((registration) => registration.covers(calls));
    return {
      isRegistered: this.both.every((registration, at) => covered[at] ?? registration.asksFor(calls)),
      isProbed: !covered.includes(undefined),
      cause: this.both.find((_, at) => covered[at] === false)?.whyNotCovered(calls),
    };
  }
}
