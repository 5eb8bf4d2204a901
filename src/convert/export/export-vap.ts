import type { PolicySet } from '../../engine/policy-set.js';
import { API_GROUP } from '../../k8s/api-group.js';
import { kindName, type KindCatalog } from '../../k8s/kinds.js';
import type { Policy, Route, Rule } from '../../policy/policy.js';
import { fingerprint, type JsonObject } from '../../util/json.js';
import { refuseMutatedReads } from './mutations.js';
import { policySpecOf } from './policy-spec.js';
import { needsClusterState } from './unavailable-reads.js';
import { requestTypeOf } from './resources.js';
import { Untranslatable } from './vap-builder.js';
import type { RequestType } from './view.js';

interface ExportOptions {
  readonly catalog: KindCatalog;
  readonly exemptNamespaces: readonly string[];
  /** Milliseconds since 1970: an exception that has expired is passed over. */
  readonly now: number;
}

/** What must be said of a rule that is not exported as it stands. */
export interface Remark {
  /** `policy/rule`. */
  readonly rule: string;
  /** `caveat`: it is exported, but decides otherwise in the case that `reason` gives. */
  readonly type: 'omission' | 'caveat';
  /** The requests that an omission concerns, if not all of the rule's. */
  readonly requests?: string;
  readonly reason: string;
}

interface VapExport {
  /** Each policy, followed by its binding. */
  readonly objects: readonly JsonObject[];
  readonly remarks: readonly Remark[];
}

export const describeRemark = ({ rule, type, requests, reason }: Remark): string =>
  `${rule}: ${type === 'caveat' ? 'exported, but' : `not exported${requests ? ` for ${requests}` : ''}:`} ${reason}`;

const API_VERSION = 'admissionregistration.k8s.io/v1';
const DNS_SUBDOMAIN = /^[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;
const MAX_NAME_LENGTH = 253;

function whyNotItsType({ type, capabilities: [first] }: Rule): string {
  if (first?.type === 'mutate') return "a ValidatingAdmissionPolicy can't mutate";
  if (first?.type === 'controller') return `a ValidatingAdmissionPolicy can't ${first.controller} objects`;
  return `a ${type} rule needs cluster state`;
}

const VIEW_REQUESTS = {
  object: undefined,
  target: undefined,
  written: 'workloads',
  template: 'pod templates',
  scale: 'scale',
  binding: 'bindings',
  bound: 'bindings',
  eviction: 'evictions',
};

/** `policy.rule`. Where that is no valid name, or could be another rule's, a hash sets it apart. */
function nameFor({ policy, name }: Rule, suffixes: readonly string[]): string {
  const plain = [policy, [name, ...suffixes].join('--')].join('.');
  if (DNS_SUBDOMAIN.test(plain) && plain.length <= MAX_NAME_LENGTH && !/\.|--/.test(name)) return plain;
  const prefix = plain
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 200);
  return `${prefix}-${fingerprint([policy, name, ...suffixes], 8)}`;
}

function objectsFor(rule: Rule, name: string, spec: JsonObject): JsonObject[] {
  const metadata = {
    name,
    labels: { [`${API_GROUP}/exported`]: 'true' },
    annotations: { [`${API_GROUP}/rule`]: rule.id },
  };
  return [
    { apiVersion: API_VERSION, kind: 'ValidatingAdmissionPolicy', metadata, spec },
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: name, validationActions: [rule.action] },
    },
  ];
}

function whyNotExported(rule: Rule, set: PolicySet, now: number): string | undefined {
  if (rule.type !== 'require') return whyNotItsType(rule);
  if (needsClusterState(rule.reads)) return 'it reads a lookup, which needs cluster state';
  if (rule.routes.length === 0) return 'its runAt leaves out Admission';
  const expiring = set.exceptionsTo(rule).find(({ expiresAt }) => expiresAt > now && expiresAt < Infinity);
  return expiring && `GateException ${expiring.name} expires, and a ValidatingAdmissionPolicy has no clock`;
}

function exportRule(rule: Rule, policy: Policy, set: PolicySet, options: ExportOptions): VapExport {
  const objects: JsonObject[] = [];
  const remarks: Remark[] = [];
  const orOmit = (requests: string | undefined, work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof Untranslatable)) throw error;
      remarks.push({ rule: rule.id, type: 'omission', requests, reason: error.message });
    }
  };
  const reason = whyNotExported(rule, set, options.now);
  if (reason) return { objects, remarks: [{ rule: rule.id, type: 'omission', reason }] };

  const groups = new Map<string, { route: Route; requestTypes: RequestType[] }>();
  // Only the scheduler may bind by default, so that a Binding's labels can't be judged is not worth a remark on each rule.
  for (const route of rule.routes.filter(({ viewKind }) => viewKind !== 'bound')) {
    orOmit(route.kind === '*' ? undefined : kindName(route.kind), () => {
      const key = `${route.viewKind} ${String(route.failsClosed)}`;
      const requestType = requestTypeOf(route, options.catalog);
      groups.set(key, { route, requestTypes: [...(groups.get(key)?.requestTypes ?? []), requestType] });
    });
  }
  const exceptions = set.exceptionsTo(rule).filter(({ expiresAt }) => expiresAt === Infinity);
  for (const { route, requestTypes } of groups.values()) {
    const { viewKind, failsClosed } = route;
    orOmit(VIEW_REQUESTS[viewKind], () => {
      if (viewKind === 'eviction')
        throw new Untranslatable('an Eviction holds nothing of its pod but the name');
      if (viewKind === 'written')
        throw new Untranslatable('podTemplates: AsWritten has no equivalent; set it to true');
      if (rule.allowsViolators)
        throw new Untranslatable('existingViolations: AllowChanges has no equivalent; set Allow or Deny');
      if (viewKind === 'template')
        refuseMutatedReads(
          [rule, ...exceptions].flatMap(({ reads }) => reads),
          set,
        );
      const { spec, caveats } = policySpecOf({
        ...options,
        policy,
        rule,
        viewKind,
        failsClosed,
        requestTypes,
        exceptions,
      });
      const needsSuffix = !failsClosed && groups.has(`${viewKind} true`);
      const suffixes = [...(viewKind === 'object' ? [] : [viewKind]), ...(needsSuffix ? ['fail-open'] : [])];
      objects.push(...objectsFor(rule, nameFor(rule, suffixes), spec));
      remarks.push(...caveats.map((caveat): Remark => ({ rule: rule.id, type: 'caveat', reason: caveat })));
    });
  }
  // Half of a rule whose main part is missing would only confuse.
  const whole = remarks.find(({ type, requests }) => type === 'omission' && requests === undefined);
  if (whole) return { objects: [], remarks: [whole] };
  return {
    objects,
    remarks: [...new Map(remarks.map((remark) => [describeRemark(remark), remark])).values()],
  };
}

/** ValidatingAdmissionPolicies that decide as these policies' rules do, and a remark for every rule that has none. */
export function exportVap(set: PolicySet, options: ExportOptions): VapExport {
  const exports = set.policies.flatMap((policy) =>
    policy.rules.map((rule) => exportRule(rule, policy, set, options)),
  );
  return {
    objects: exports.flatMap(({ objects }) => objects),
    remarks: exports.flatMap(({ remarks }) => remarks),
  };
}
