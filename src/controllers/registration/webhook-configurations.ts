import { VALIDATING_WEBHOOKS } from '../../kube/resources.js';
import { NAMES, type Installation } from '../../replica/installation.js';
import { Emitter } from '../../util/emitter.js';
import { listAt, own } from '../../util/json.js';
import { tokenIn } from '../../webhook/url.js';
import { WebhookConfiguration } from './webhook-configuration.js';

/**
 * Both webhook configurations, as stored. Every replica watches them, elected or not: any replica may rotate
 * the certificates, and must not sign with a new CA before the API server trusts it.
 */
export class WebhookConfigurations {
  readonly both: readonly WebhookConfiguration[];
  readonly changed = new Emitter();
  /** One that was seen to be missing or empty is filled in again. Whatever was written meanwhile went unjudged. */
  readonly switchedOn = new Emitter();

  constructor(private readonly installation: Installation) {
    this.both = (['validate', 'mutate'] as const).map(
      (webhook) => new WebhookConfiguration(installation, webhook),
    );
    for (const configuration of this.both) {
      let wasOff = false;
      configuration.changed.subscribe(() => {
        const isOff = configuration.content.entries.length === 0;
        if (wasOff && !isOff) this.switchedOn.emit();
        wasOff = isOff && (wasOff || configuration.health().synced);
        this.changed.emit();
      });
    }
  }

  start(): void {
    for (const configuration of this.both) configuration.start();
  }

  stop(): void {
    for (const configuration of this.both) configuration.stop();
  }

  /** Whether every entry trusts every CA in the bundle. */
  trusts(caBundle: string): boolean {
    return this.both.every((configuration) => configuration.trusts(caBundle));
  }

  /** The tokens that the validating entries call with. They are read afresh, since the watch may be behind. */
  async readTokens(timeoutMs: number): Promise<string[]> {
    const stored = await this.installation.client.get(VALIDATING_WEBHOOKS, '', NAMES.webhooks, { timeoutMs });
    return listAt(stored, 'webhooks').flatMap((entry) => tokenIn(own(entry, 'clientConfig')) ?? []);
  }
}
