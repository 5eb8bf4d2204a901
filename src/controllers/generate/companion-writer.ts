import { kindOf, type KindCatalog } from '../../k8s/kinds.js';
import {
  generationOf,
  keyOf,
  nameOf,
  namespaceOf,
  uidOf,
  versionOf,
  type KubeObject,
} from '../../k8s/kube-object.js';
import { hasStatus } from '../../kube/client/api-error.js';
import type { RuleRef } from '../../policy/rule-ref.js';
import type { Installation } from '../../replica/installation.js';
import { messageOf } from '../../util/errors.js';
import { fingerprint, textAt, withValueAt } from '../../util/json.js';
import { companionKey } from './companion-plan.js';
import { makerOf, summaryOf, type GeneratedObjects } from './generated-objects.js';

export interface WriterParts {
  readonly catalog: () => KindCatalog;
  readonly isElected: () => boolean;
  readonly onError: (rule: RuleRef) => void;
}

/**
 * A write fails while a team's own object has the name, or while admission refuses it. Only labelled objects are
 * watched, so no event says when that is over, and the write is simply tried again.
 */
export const RETRY_MS = 15_000;

/** Changes when either the wanted object or the stored one does, but not with the stored one's status. */
const signatureOf = (wanted: KubeObject, stored: KubeObject | undefined): string =>
  fingerprint([
    wanted,
    uidOf(stored),
    generationOf(stored) || String(versionOf(stored)),
    textAt(stored, 'marks') ?? null,
  ]);

/** Writes and deletes single companions, and repeats no write that would change nothing. */
export class CompanionWriter {
  /** By `companionKey`: what was last tried, and for a failure, when to try again. */
  private readonly attempts = new Map<string, { signature: string; retryAt: number }>();

  constructor(
    private readonly installation: Installation,
    private readonly generated: GeneratedObjects,
    private readonly parts: WriterParts,
  ) {}

  /** `wanted` is every companion that should exist, by `companionKey`. */
  async applyAll(wanted: ReadonlyMap<string, KubeObject>): Promise<void> {
    for (const key of this.attempts.keys()) if (!wanted.has(key)) this.attempts.delete(key);
    for (const companion of wanted.values()) await this.apply(companion);
  }

  async remove(object: KubeObject): Promise<void> {
    const resource = this.parts.catalog().find(kindOf(object));
    if (!resource || !this.parts.isElected()) return;
    const preconditions = { uid: uidOf(object), resourceVersion: String(versionOf(object)) };
    await this.installation.client
      .delete(resource, namespaceOf(object), nameOf(object), { preconditions })
      .catch((error: unknown) => {
        if (!hasStatus(error, 409))
          this.installation.logger.warn(
            { object: companionKey(object), error: messageOf(error) },
            "can't remove a generated object",
          );
      });
  }

  private async apply(companion: KubeObject): Promise<void> {
    const { client, clock, logger } = this.installation;
    const key = companionKey(companion);
    const resource = this.parts.catalog().find(kindOf(companion));
    const cache = this.generated.cacheFor(companion);
    if (!resource || !cache || !this.parts.isElected()) return;
    const stored = cache.get(keyOf(companion));
    const signature = signatureOf(companion, stored);
    const last = this.attempts.get(key);
    if (last?.signature === signature && clock.monotonic() < last.retryAt) return;

    // The version makes this a compare-and-swap. No object is at version 1, so that one can only create.
    const isOwn = stored !== undefined && makerOf(stored).policy === makerOf(companion).policy;
    const body = withValueAt(
      companion,
      ['metadata', 'resourceVersion'],
      String(isOwn ? versionOf(stored) : 1),
    );
    try {
      const result = await client.patch(resource, namespaceOf(companion), nameOf(companion), body, {
        type: 'apply',
        force: true,
      });
      this.attempts.set(key, { signature: signatureOf(companion, summaryOf(result)), retryAt: Infinity });
      cache.remember(result);
    } catch (error) {
      if (isOwn && hasStatus(error, 409)) return;
      this.attempts.set(key, { signature, retryAt: clock.monotonic() + RETRY_MS / 2 });
      if (last?.signature === signature) return;
      const { policy, rule } = makerOf(companion);
      const fields = { policy, rule, object: key };
      if (hasStatus(error, 409)) {
        logger.info(fields, 'an object that this policy did not make has that name, and is left alone');
      } else {
        this.parts.onError({ policy, rule });
        logger.warn({ ...fields, error: messageOf(error) }, "can't write a generated object");
      }
    }
  }
}
