import { hasStatus } from '../../kube/client/api-error.js';
import { NAMES, type Installation } from '../../replica/installation.js';
import type { Observable } from '../../util/emitter.js';
import { messageOf } from '../../util/errors.js';
import { deepEqual } from '../../util/json.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Cause } from '../status/status.js';
import type { ForeignEdits } from './foreign-edits.js';
import { Probe } from './probe.js';
import { RejectedCalls, type Trial } from './rejected-calls.js';
import { callsOf, commonCalls, includesCalls, type WebhookCalls } from './webhook-calls.js';
import { isRefusal, type ConfigurationContent, type WebhookConfiguration } from './webhook-configuration.js';
import { configurationFor, type RenderedConfiguration, type WebhookEndpoint } from './webhook-entries.js';

export interface Wanted {
  readonly calls: WebhookCalls;
  readonly endpoint: WebhookEndpoint;
}

interface RegistrationOptions {
  readonly configuration: WebhookConfiguration;
  readonly edits: ForeignEdits;
  /** Of both configurations. Undefined if this replica turns out to be elected no longer. */
  readonly wanted: () => Wanted | undefined;
  readonly onChange: () => void;
}

/** A stored version of the configuration, on its way to being proven. */
interface Version {
  readonly hash: string;
  readonly generation: number;
  readonly content: ConfigurationContent;
  readonly probe: Probe;
  isProven: boolean;
  /** Someone else has edited or deleted it. */
  isLost: boolean;
}

const NO_CALLS: WebhookCalls = new Map();
const SWITCHED_OFF =
  'it does not exist, so Tallygate is switched off. To switch it back on, run your helm upgrade or kubectl apply again';

/** Keeps one webhook configuration to what the policies need, and proves that the API server uses it. It lasts one term. */
export class Registration {
  private readonly configuration: WebhookConfiguration;
  /** Why nothing new can be proven. */
  private problem?: string;
  /** What the API server is seen to send. Undefined until a probe has found out. */
  private proven?: WebhookCalls;
  private version?: Version;
  /** Says what is fought over, for as long as the fight lasts. */
  private fight?: string;
  private readonly rejected: RejectedCalls;
  private readonly edits: ForeignEdits;
  private readonly queue: WorkQueue;

  constructor(
    private readonly installation: Installation,
    private readonly options: RegistrationOptions,
  ) {
    this.configuration = options.configuration;
    this.edits = options.edits;
    this.rejected = new RejectedCalls(installation.clock);
    this.queue = new WorkQueue(`keep its ${this.kind}`, () => this.register(), installation);
  }

  get isContested(): boolean {
    return this.fight !== undefined;
  }

  get rejectedCalls(): number {
    return this.rejected.size;
  }

  /** `inputs` are what `wanted` is worked out from. */
  run(signal: AbortSignal, inputs: readonly Observable[]): Promise<void> {
    return this.queue.runUntil(signal, [this.configuration.changed, ...inputs]);
  }

  /** Whether the API server is seen to make these calls of this configuration; undefined before the first probe. */
  covers(calls: WebhookCalls): boolean | undefined {
    return (
      this.proven &&
      !this.isContested &&
      includesCalls(this.proven, calls) &&
      this.configuration.asksFor(calls)
    );
  }

  /** For calls that it does not cover. */
  whyNotCovered(calls: WebhookCalls): Cause {
    if (this.configuration.exists) {
      const rejection = this.rejected.explain(calls);
      if (rejection !== undefined) return { reason: 'Rejected', message: rejection };
      if (this.fight !== undefined) return { reason: 'Contested', message: this.fight };
    }
    const wasDropped = this.version?.isProven && includesCalls(this.proven ?? NO_CALLS, calls);
    const otherwise = wasDropped
      ? `its ${this.kind} is stored without a rule that it needs`
      : 'the API server is not seen to call the webhook for it yet';
    return { reason: 'NotRegistered', message: this.problem ?? otherwise };
  }

  private get kind(): string {
    return this.configuration.resource.kind;
  }

  private async register(): Promise<void> {
    const all = this.options.wanted();
    if (!all) return;
    const calls = callsOf(this.configuration.webhook, all.calls);
    this.rejected.keep(calls);
    const { synced, error } = this.configuration.health();
    if (!synced) {
      if (error) this.conclude(NO_CALLS, `its ${this.kind} can't be read: ${error.message}`);
      return;
    }
    const { clock } = this.installation;
    const startedAt = clock.monotonic();
    const nextProbeAt = await this.converge({ ...all, calls });
    const deadlines = [nextProbeAt, this.edits.undoAt, this.edits.settledAt].filter((at) => at > startedAt);
    const next = Math.min(...deadlines, this.configuration.exists ? this.rejected.retryAt : Infinity);
    if (next < Infinity) this.queue.triggerAfter(next - clock.monotonic());
  }

  /** Takes the next step, and returns when a probe is due. */
  private async converge(wanted: Wanted): Promise<number> {
    if (this.fight !== undefined && !this.edits.isFight) {
      this.fight = undefined;
      this.options.onChange();
    }
    if (this.configuration.exists && this.installation.clock.monotonic() >= this.rejected.retryAt)
      await this.rejected.retry(wanted.calls, this.trial(wanted));

    const allowed = { ...wanted, calls: this.rejected.without(wanted.calls) };
    const version =
      this.storedVersion(allowed) ?? (this.mustWait(allowed) ? undefined : await this.store(allowed));
    if (!version) return Infinity;
    if (version !== this.version) this.problem = undefined;
    this.version = version;
    return version.isProven ? Infinity : this.prove(version, allowed.calls);
  }

  /** Undefined unless what is stored is what is wanted. */
  private storedVersion(wanted: Wanted): Version | undefined {
    const { configuration, version } = this;
    const known = version && !version.isLost && configuration.matches(version.content) ? version : undefined;
    const generation = known?.generation ?? configuration.generation;
    const { hash, entries } = this.render(wanted, generation);
    if (known?.hash === hash) return known;
    const content = { entries, isEnforcerOff: true };
    return configuration.matches(content) ? this.newVersion(hash, generation, content) : undefined;
  }

  /** Notes another's edit. Only undoing it waits: a new policy or certificate is written at once. */
  private mustWait(wanted: Wanted): boolean {
    const { configuration, edits, version } = this;
    if (!version || configuration.matches(version.content)) return false;
    if (!version.isLost) this.noteEdit(version);
    const isUndoing = this.render(wanted, version.generation).hash === version.hash;
    return isUndoing && this.installation.clock.monotonic() < edits.undoAt;
  }

  private noteEdit(version: Version): void {
    const { kind } = this;
    const fields = this.configuration.differencesFrom(version.content).join(', ');
    version.isLost = true;
    version.isProven = false;
    this.edits.note();
    this.installation.logger.warn({ fields }, `something else has changed its ${kind}`);
    if (this.edits.isFight) {
      this.fight ??=
        `something else keeps changing its ${kind} (${fields}), so requests may go unjudged. To see who, ` +
        `run "kubectl get ${kind.toLowerCase()} ${NAMES.webhooks} --show-managed-fields -o yaml"`;
    }
    this.conclude(this.provenWhileChanging(this.proven ?? NO_CALLS), this.problem);
  }

  /** Undefined if the cluster has rejected some of the calls, and the next run is to go without them. */
  private async store(wanted: Wanted): Promise<Version | undefined> {
    const { configuration } = this;
    if (this.version) this.version.isProven = false;
    if (this.proven) this.conclude(this.provenWhileChanging(wanted.calls), this.problem);

    const generation = configuration.generation + 1;
    const { hash, entries } = this.render(wanted, generation);
    try {
      return this.newVersion(hash, generation, await configuration.write(entries, wanted.endpoint));
    } catch (error) {
      const isStored = (key: string): boolean => configuration.calls.has(key);
      if (isRefusal(error) && (await this.rejected.find(wanted.calls, isStored, this.trial(wanted)))) {
        this.installation.logger.warn(
          { error: messageOf(error) },
          `the cluster rejects rules of its ${this.kind}`,
        );
        this.queue.trigger();
        return undefined;
      }
      // Deleting a configuration switches Tallygate off only because it may not create one, so the message must not
      // suggest that permission.
      const isOff = !configuration.exists && (hasStatus(error, 403) || !('url' in wanted.endpoint.address));
      const cause = isOff ? SWITCHED_OFF : messageOf(error);
      if (!hasStatus(error, 409))
        this.conclude(this.proven ?? NO_CALLS, `its ${this.kind} can't be written: ${cause}`);
      throw isOff ? new Error(cause, { cause: error }) : error;
    }
  }

  /** Until the next proof, the API server may be using either version; and after tampering, anything. */
  private provenWhileChanging(calls: WebhookCalls): WebhookCalls {
    const isIntact = deepEqual(this.configuration.content.entries, this.version?.content.entries);
    return isIntact ? commonCalls(this.proven ?? NO_CALLS, calls) : NO_CALLS;
  }

  private trial(wanted: Wanted): Trial {
    const { configuration } = this;
    return async (calls) => {
      const { entries } = this.render({ ...wanted, calls }, configuration.generation + 1);
      try {
        await configuration.write(entries, wanted.endpoint, { dryRun: true });
        return undefined;
      } catch (error) {
        if (isRefusal(error)) return messageOf(error);
        throw error;
      }
    };
  }

  private render({ calls, endpoint }: Wanted, generation: number): RenderedConfiguration {
    return configurationFor(this.configuration.webhook, calls, endpoint, generation);
  }

  private newVersion(hash: string, generation: number, content: ConfigurationContent): Version {
    const probe = new Probe(this.installation, this.configuration.webhook, hash);
    return { hash, generation, content, probe, isProven: false, isLost: false };
  }

  /** Returns when to probe again. */
  private async prove(version: Version, calls: WebhookCalls): Promise<number> {
    const failure = await version.probe.send();
    version.isProven = !failure;
    if (!failure) {
      this.conclude(calls, undefined);
      return Infinity;
    }
    const { answer, usesEarlierVersion, isOverdue, retryAt } = failure;
    if (!isOverdue) return retryAt;
    if (!this.problem)
      this.installation.logger.warn({ error: answer }, 'the API server is not seen to call the webhook');
    // An API server that is only slow still makes the calls that both versions have.
    const stillProven = usesEarlierVersion ? this.proven : undefined;
    const cause = usesEarlierVersion ? 'the API server still uses an earlier configuration' : answer;
    // The first failure's text stays, since status is written whenever it changes.
    this.conclude(stillProven ?? NO_CALLS, this.problem ?? `the probe fails: ${cause}`);
    return retryAt;
  }

  private conclude(proven: WebhookCalls, problem: string | undefined): void {
    this.proven = proven;
    this.problem = problem;
    this.options.onChange();
  }
}
