import { PolicySet } from '../../engine/policy-set.js';
import type { ApiResource, KindCatalog } from '../../k8s/kinds.js';
import { nameOf } from '../../k8s/kube-object.js';
import type { KubeApi } from '../../kube/client/kube-api.js';
import { withOldestKinds } from '../../kube/oldest-kinds.js';
import { GATE_EXCEPTIONS, GATE_POLICIES } from '../../kube/resources.js';
import { listPages } from '../../kube/watch/list-pages.js';
import { compilePolicy } from '../../policy/compile.js';
import { compileException } from '../../policy/exception.js';
import { Rollout } from './rollout.js';
import type { Compile, Versioned } from './stored-versions.js';

export interface InstalledPolicies {
  /** A broken one is there as its last accepted generation, as in the webhook. */
  readonly set: PolicySet;
  /** A line for each that is broken, or whose bare kind name could be taken for another kind. */
  readonly warnings: readonly string[];
}

/** Reads a cluster's GatePolicies and GateExceptions once. Without the CRDs there are none. */
export async function readInstalledPolicies(
  client: KubeApi,
  served: KindCatalog,
): Promise<InstalledPolicies> {
  const catalog = await withOldestKinds(client, served);
  const warnings: string[] = [];
  const read = async <Value extends Versioned>(
    resource: ApiResource,
    compile: Compile<Value>,
  ): Promise<Value[]> => {
    const values: Value[] = [];
    for await (const { items } of catalog.find(resource) ? listPages(client, resource) : []) {
      for (const object of items) {
        const rollout = new Rollout(object, false, compile);
        rollout.update(object, catalog);
        const { accepted: value, error } = rollout;
        const title = `${resource.kind} ${nameOf(object)}`;
        if (error !== undefined) {
          const outcome = value ? '' : '; no generation of it is applied';
          warnings.push(`${title} is not accepted: ${error}${outcome}`);
        }
        for (const [kind, group] of Object.entries(value?.bareKinds ?? {})) {
          if (catalog.named(kind).some((other) => other.group !== group))
            warnings.push(`${title}: "${kind}" still means ${kind}.${group}; name the group by writing that`);
        }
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
