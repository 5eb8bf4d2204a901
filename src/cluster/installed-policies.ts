import { compilePolicy, describeDiagnostic } from '../engine/compile.js';
import { compileException } from '../engine/exception.js';
import type { Compiled } from '../engine/policy.js';
import { PolicySet } from '../engine/policy-set.js';
import { dig, own } from '../model/json.js';
import type { ApiResource, KindCatalog } from '../model/kinds.js';
import { nameOf, type KubeObject } from '../model/kube-object.js';
import type { ApiClient } from './api-client.js';
import { listPages } from './list-pages.js';
import { GATE_EXCEPTIONS, GATE_POLICIES } from './resources.js';

/** An earlier generation of a policy or exception, as its status keeps it. */
export function earlierVersion(
  object: KubeObject,
  which: 'lastAccepted' | 'lastEnforced',
): KubeObject | undefined {
  const generation = dig(object, 'status', which, 'generation');
  // The enforced spec is stored only while it differs from the accepted one.
  const spec = dig(object, 'status', which, 'spec') ?? dig(object, 'status', 'lastAccepted', 'spec');
  if (generation === undefined || spec === undefined) return undefined;
  return {
    apiVersion: own(object, 'apiVersion'),
    kind: own(object, 'kind'),
    metadata: { name: nameOf(object), generation },
    spec,
  };
}

export const errorsOf = ({ diagnostics }: Compiled<unknown>): string =>
  diagnostics
    .filter(({ severity }) => severity === 'error')
    .map(describeDiagnostic)
    .join('; ');

export interface InstalledPolicies {
  /** A broken one is there as its last accepted generation, as in the webhook. */
  readonly set: PolicySet;
  /** A line for each that is broken. */
  readonly warnings: readonly string[];
}

/** Reads a cluster's GatePolicies and GateExceptions once. Without the CRDs there are none. */
export async function readInstalledPolicies(
  client: ApiClient,
  catalog: KindCatalog,
): Promise<InstalledPolicies> {
  const warnings: string[] = [];
  const read = async <Value>(
    resource: ApiResource,
    compile: (object: KubeObject, kinds: KindCatalog) => Compiled<Value>,
  ): Promise<Value[]> => {
    const values: Value[] = [];
    for await (const { items } of catalog.find(resource) ? listPages(client, resource) : []) {
      for (const object of items) {
        const latest = compile(object, catalog);
        const earlier = latest.value ? undefined : earlierVersion(object, 'lastAccepted');
        const value = latest.value ?? (earlier && compile(earlier, catalog).value);
        if (!latest.value)
          warnings.push(`${resource.kind} ${nameOf(object)} is not accepted: ${errorsOf(latest)}`);
        if (value) values.push(value);
      }
    }
    return values;
  };
  return {
    set: new PolicySet(
      await read(GATE_POLICIES, compilePolicy),
      await read(GATE_EXCEPTIONS, compileException),
    ),
    warnings,
  };
}
