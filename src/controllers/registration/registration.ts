import { API_VERSION } from '../../k8s/api-group.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { GATE_LEDGERS } from '../../kube/resources.js';
import type { Webhook } from '../../policy/policy.js';
import { NAMES, type Installation } from '../../replica/installation.js';
import { messageOf } from '../../util/errors.js';
import { deepEqual } from '../../util/json.js';
import { WorkQueue } from '../../util/work-queue.js';
import type { Cause } from '../status/status.js';
import { ForeignEdits } from './foreign-edits.js';
import { RejectedCalls, type Trial } from './rejected-calls.js';
import { isRefusal, WebhookConfiguration, type Content } from './webhook-configuration.js';
import {
  commonCalls,
  configurationFor,
  includesCalls,
  PROBE_LABEL,
  type WebhookCalls,
  type Configuration,
  type Wanted,
} from './webhook-entries.js';

export interface RegistrationOptions {
  readonly webhook: Webhook;
  /** Undefined unless this replica is the elected one. */
  readonly wanted: () => Wanted | undefined;
  readonly onChange: () => void;
}

/** How a webhook configuration stands, as one replica sees it. Only the elected one knows more than `isFilledIn`. */
export interface RegistrationState {
  readonly webhook: Webhook;
  readonly isFilledIn: boolean;
  readonly isContested: boolean;
  readonly foreignEdits: number;
  readonly rejectedCalls: number;
}

/** A stored version of the configuration, on its way to being proven. */
interface Version {
  readonly hash: string;
  readonly generation: number;
  readonly content: Content;
  /** On the monotonic clock. */
  readonly since: number;
  failedProbes: number;
  isProven: boolean;
  /** Someone else has edited or deleted it. */
  isLost: boolean;
}

const FIRST_PROBE_GAP_MS = 10;
const LONGEST_PROBE_GAP_MS = 2000;
// The API server takes up a configuration within milliseconds. Past both of these, something is wrong.
const PATIENT_PROBES = 3;
const PATIENCE_MS = 3000;

const PROBE_ANSWER = /denied the request: ([\da-f]+)$/;
const NO_CALLS: WebhookCalls = new Map();
const SWITCHED_OFF =
  'it does not exist, so Tallygate is switched off. To switch it back on, run your helm upgrade or kubectl apply again';

/** Keeps one webhook configuration to what the policies need, and proves that the API server uses it. */
export class Registration {
  readonly configuration: WebhookConfiguration;
  /** Why nothing new can be proven. */
  private problem?: string;
  /** What the API server is seen to send. Undefined until this replica, once elected, has found out. */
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
    this.configuration = new WebhookConfiguration(installation, options.webhook, () => {
      this.queue.trigger();
      options.onChange();
    });
    this.rejected = new RejectedCalls(installation.clock);
    this.edits = new ForeignEdits(installation.clock);
    this.queue = new WorkQueue(`keep its ${this.kind}`, () => this.register(), installation);
  }

  start(): void {
    this.configuration.start();
  }

  stop(): void {
    this.configuration.stop();
    this.queue.stop();
  }

  reconsider(): void {
    this.queue.trigger();
  }

  /** Whether the API server is seen to make these calls; undefined if that is not known yet, as on any other replica. */
  covers(calls: WebhookCalls): boolean | undefined {
    const own = this.ownOf(calls);
    if (own.size === 0) return true;
    return this.proven && this.fight === undefined && includesCalls(this.proven, own) && this.asksFor(own);
  }

  /** Whether the stored rules have these calls, which every replica can tell. */
  asksFor(calls: WebhookCalls): boolean {
    return includesCalls(this.configuration.calls, this.ownOf(calls));
  }

  /** For calls that it does not cover. */
  whyNotCovered(calls: WebhookCalls): Cause {
    if (this.configuration.exists) {
      const rejection = this.rejected.explain(calls);
      if (rejection !== undefined) return { reason: 'Rejected', message: rejection };
      if (this.fight !== undefined) return { reason: 'Contested', message: this.fight };
    }
    const wasDropped = this.version?.isProven && includesCalls(this.proven ?? NO_CALLS, this.ownOf(calls));
    const otherwise = wasDropped
      ? `its ${this.kind} is stored without a rule that it needs`
      : 'the API server is not seen to call the webhook for it yet';
    return { reason: 'NotRegistered', message: this.problem ?? otherwise };
  }

  state(): RegistrationState {
    return {
      webhook: this.options.webhook,
      isFilledIn: this.configuration.content.entries.length > 0,
      isContested: this.fight !== undefined,
      foreignEdits: this.edits.total,
      rejectedCalls: this.rejected.size,
    };
  }

  private get kind(): string {
    return this.configuration.resource.kind;
  }

  private ownOf(calls: WebhookCalls): WebhookCalls {
    return new Map([...calls].filter(([, { webhook }]) => webhook === this.options.webhook));
  }

  private async register(): Promise<void> {
    const all = this.options.wanted();
    const calls = this.ownOf(all?.calls ?? NO_CALLS);
    this.rejected.keep(calls);
    if (!all) {
      const hasLed = this.proven !== undefined;
      this.proven = this.problem = this.version = this.fight = undefined;
      if (hasLed) this.options.onChange();
      return;
    }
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
    return version.isProven ? Infinity : this.probe(version, allowed.calls);
  }

  /** Undefined unless what is stored is what is wanted. */
  private storedVersion(wanted: Wanted): Version | undefined {
    const { configuration, version } = this;
    const known = version && !version.isLost && configuration.holds(version.content) ? version : undefined;
    const generation = known?.generation ?? configuration.generation;
    const { hash, entries } = this.render(wanted, generation);
    if (known?.hash === hash) return known;
    const content = { entries, isEnforcerOff: true };
    return configuration.holds(content) ? this.newVersion(hash, generation, content) : undefined;
  }

  /** Notes another's edit. Only undoing it waits: a new policy or certificate is written at once. */
  private mustWait(wanted: Wanted): boolean {
    const { configuration, edits, version } = this;
    if (!version || configuration.holds(version.content)) return false;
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
      // That it may not create one is what keeps the switch off, so no permission is to be suggested.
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

  private render({ calls, endpoint }: Wanted, generation: number): Configuration {
    return configurationFor(this.options.webhook, calls, endpoint, generation);
  }

  private newVersion(hash: string, generation: number, content: Content): Version {
    const since = this.installation.clock.monotonic();
    return { hash, generation, content, since, failedProbes: 0, isProven: false, isLost: false };
  }

  /**
   * The probe entry refuses a dry run with the hash in its path, and so tells which version the API server used.
   * Returns when to probe again.
   */
  private async probe(version: Version, calls: WebhookCalls): Promise<number> {
    const { client, clock, logger, namespace } = this.installation;
    const metadata = { name: 'probe', namespace, labels: { [PROBE_LABEL]: this.options.webhook } };
    const answer = await client
      .create(GATE_LEDGERS, { apiVersion: API_VERSION, kind: GATE_LEDGERS.kind, metadata }, { dryRun: true })
      .then(() => 'the API server does not call it yet', messageOf);
    const hashInUse = PROBE_ANSWER.exec(answer)?.[1];
    version.isProven = hashInUse === version.hash;
    if (version.isProven) {
      this.conclude(calls, undefined);
      return Infinity;
    }

    const now = clock.monotonic();
    const gapMs = Math.min(FIRST_PROBE_GAP_MS * 2 ** version.failedProbes++, LONGEST_PROBE_GAP_MS);
    if (version.failedProbes < PATIENT_PROBES || now - version.since < PATIENCE_MS) return now + gapMs;
    if (!this.problem) logger.warn({ error: answer }, 'the API server is not seen to call the webhook');
    // An API server that is only slow still makes the calls that both versions have.
    const stillProven = hashInUse === undefined ? undefined : this.proven;
    const cause = hashInUse === undefined ? answer : 'the API server still uses an earlier configuration';
    // The first failure's text stays, since status is written whenever it changes.
    this.conclude(stillProven ?? NO_CALLS, this.problem ?? `the probe fails: ${cause}`);
    return now + gapMs;
  }

  private conclude(proven: WebhookCalls, problem: string | undefined): void {
    this.proven = proven;
    this.problem = problem;
    this.options.onChange();
  }
}
