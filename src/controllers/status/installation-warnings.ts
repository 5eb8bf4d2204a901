import type { Diagnostic } from '../../expression/context.js';
import { nameOf } from '../../k8s/kube-object.js';
import type { Exception } from '../../policy/exception.js';
import type { Policy } from '../../policy/policy.js';
import { targetWarnings, type RuleNames } from '../../policy/warnings/exception-targets.js';
import { exemptWarnings } from '../../policy/warnings/exempt.js';
import type { Rollout } from '../../replica/policies/rollout.js';
import { deepEqual } from '../../util/json.js';

type Found<Loaded extends object> = WeakMap<Loaded, readonly Diagnostic[]>;

function remembered<Loaded extends object>(
  found: Found<Loaded>,
  loaded: Loaded | undefined,
  find: (loaded: Loaded) => readonly Diagnostic[],
): readonly Diagnostic[] {
  if (!loaded) return [];
  const warnings = found.get(loaded) ?? find(loaded);
  found.set(loaded, warnings);
  return warnings;
}

/**
 * The warnings that the compiler can't give, since they depend on the exempt namespaces or on other policies. They are
 * remembered, since every status is worked out again whenever anything changes.
 */
export class InstallationWarnings {
  private readonly ofPolicies: Found<Policy> = new WeakMap();
  private ofExceptions: Found<Exception> = new WeakMap();
  private ruleNames: RuleNames = new Map();

  constructor(private readonly exemptNamespaces: readonly string[]) {}

  /** A rule that an edit removes can still be excepted until that edit is in force. */
  setPolicies(rollouts: Iterable<Rollout<Policy>>): void {
    const ruleNames = new Map<string, string[] | undefined>();
    // By name, so that every replica suggests the same one.
    for (const { object, accepted, active } of [...rollouts].sort((left, right) =>
      nameOf(left.object) < nameOf(right.object) ? -1 : 1,
    )) {
      const rules = [...(accepted?.rules ?? []), ...(active?.rules ?? [])].map(({ name }) => name);
      // A file and a custom resource may have the same name.
      const all = new Set([...(ruleNames.get(nameOf(object)) ?? []), ...rules]);
      ruleNames.set(nameOf(object), all.size > 0 ? [...all] : undefined);
    }
    const isSame =
      ruleNames.size === this.ruleNames.size &&
      [...ruleNames].every(
        ([name, rules]) => this.ruleNames.has(name) && deepEqual(rules, this.ruleNames.get(name)),
      );
    if (isSame) return;
    this.ruleNames = ruleNames;
    this.ofExceptions = new WeakMap();
  }

  ofPolicy({ latest }: Rollout<Policy>): readonly Diagnostic[] {
    return remembered(this.ofPolicies, latest.value, (policy) =>
      exemptWarnings(policy, this.exemptNamespaces),
    );
  }

  ofException({ latest }: Rollout<Exception>): readonly Diagnostic[] {
    return remembered(this.ofExceptions, latest.value, ({ spec }) => targetWarnings(spec, this.ruleNames));
  }
}
