import { createHmac, randomBytes } from 'node:crypto';
import { isNamedAsOurs, OWNER } from '../../audit/report-kinds.js';
import { namespaceOf, uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { hasStatus, malformed } from '../../kube/client/api-error.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { LEASES } from '../../kube/resources.js';
import {
  deepEqual,
  isObject,
  listAt,
  objectAt,
  own,
  textAt,
  type JsonObject,
  type Value,
} from '../../util/json.js';

const KEY_LEASE = 'tallygate-reports';
const KEY_ANNOTATION = 'tallygate.dev/report-key';
const SEAL_ANNOTATION = 'tallygate.dev/seal';

const createdAt = (object: Value): number =>
  Date.parse(textAt(object, 'metadata', 'creationTimestamp') ?? '');

export const bodyOf = (report: Value): JsonObject => ({
  summary: own(report, 'summary'),
  results: listAt(report, 'results'),
});

/** The API server gives an object's fields back in alphabetical order. */
const inOrder = (_: string, value: Value): Value =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/**
 * Tells the reports that Tallygate made from a tenant's, who can copy any name, label or annotation. A seal is a
 * signature of a report's uid, which the API server chooses, by a key that is kept in Tallygate's own namespace.
 */
export class ReportSeal {
  private constructor(
    private readonly key: string,
    private readonly keyCreatedAt: number,
  ) {}

  /** Makes the key if there is none. */
  static async open(client: KubeApi, namespace: string, signal: AbortSignal): Promise<ReportSeal> {
    const read = () => client.get(LEASES, namespace, KEY_LEASE, { signal });
    const annotations = { [KEY_ANNOTATION]: randomBytes(32).toString('base64url') };
    const fresh = {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { namespace, name: KEY_LEASE, annotations },
    };
    const lease =
      (await read()) ??
      (await client.create(LEASES, fresh, { signal, repeatable: true }).catch((error: unknown) => {
        if (hasStatus(error, 409)) return read();
        throw error;
      }));
    const key = textAt(lease, 'metadata', 'annotations', KEY_ANNOTATION);
    if (!key) throw malformed(`the Lease ${KEY_LEASE} has no key; delete it`);
    return new ReportSeal(key, createdAt(lease));
  }

  /** A report that is not stored yet has no uid, so its content is signed until it has one. */
  sealed(report: KubeObject): KubeObject {
    const annotations = {
      ...objectAt(report, 'metadata', 'annotations'),
      [SEAL_ANNOTATION]: this.sign(report, uidOf(report) || bodyOf(report)),
    };
    return { ...report, metadata: { ...objectAt(report, 'metadata'), annotations } };
  }

  isSealed(report: KubeObject): boolean {
    return this.isSignedAs(report, uidOf(report));
  }

  /** `wanted` is the body that this audit would give the report. */
  isOurs(report: KubeObject, wanted: JsonObject): boolean {
    if (this.isSealed(report)) return true;
    if (!isNamedAsOurs(report) || !hasOnlyOurResults(report)) return false;
    // Version 0.1.0 seals nothing. Nobody can backdate a report, and one that says just what we would has nothing to lose.
    return (
      createdAt(report) <= this.keyCreatedAt ||
      deepEqual(bodyOf(report), wanted) ||
      this.isSignedAs(report, bodyOf(report))
    );
  }

  private isSignedAs(report: KubeObject, subject: Value): boolean {
    return textAt(report, 'metadata', 'annotations', SEAL_ANNOTATION) === this.sign(report, subject);
  }

  private sign(report: KubeObject, subject: Value): string {
    const text = JSON.stringify([namespaceOf(report), subject], inOrder);
    return createHmac('sha256', this.key).update(text).digest('base64url');
  }
}

function hasOnlyOurResults(report: KubeObject): boolean {
  const writers = listAt(report, 'metadata', 'managedFields').filter((entry) =>
    ['f:summary', 'f:results'].some((field) => own(own(entry, 'fieldsV1'), field) !== undefined),
  );
  return (
    writers.length > 0 &&
    writers.every((entry) => textAt(entry, 'manager') === OWNER) &&
    listAt(report, 'results').every((result) => textAt(result, 'source') === OWNER)
  );
}
