// What the annotations of any kind of Kyverno's policy say about it.
import { SEVERITIES, type PolicySpec } from '../../../policy/schema.js';
import { objectAt, textAt, type JsonObject } from '../../../util/json.js';

const PREFIX = 'policies.kyverno.io/';

export function descriptionAndSeverity(policy: JsonObject): Pick<PolicySpec, 'description' | 'severity'> {
  const said = (name: string): string | undefined => textAt(policy, 'metadata', 'annotations', PREFIX + name);
  return {
    description: said('description')?.trim().replace(/\s+/g, ' '),
    severity: SEVERITIES.find((severity) => severity === said('severity')?.toLowerCase()),
  };
}

/** Those that no field of a GatePolicy stands for, and that still hold of one. */
export function keptAnnotations(policy: JsonObject): Record<string, string> | undefined {
  const kept = Object.entries(objectAt(policy, 'metadata', 'annotations')).flatMap(([key, value]) =>
    key.startsWith(PREFIX) && typeof value === 'string' && !/(description|severity|minversion)$/.test(key)
      ? [[key, value] as const]
      : [],
  );
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
