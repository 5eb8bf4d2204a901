import type { FieldSet } from '../k8s/field-set.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { own, type Json } from '../util/json.js';

// Longer parts are rarely equal.
const MAX_LENGTH = 512;
const MAX_PARTS = 2048;

/** One copy of what many projected objects have in common: what is left of a pod's status has a few dozen values. */
export class SharedParts {
  private readonly parts = new Map<string, Json>();
  private readonly keys: readonly string[];

  constructor({ named }: FieldSet) {
    this.keys = [...named]
      .filter(([key, { keep }]) => key !== 'metadata' && keep !== 'all')
      .map(([key]) => key);
  }

  /** An equal object, with its top-level fields replaced by equal ones that are already kept. */
  share(object: KubeObject): KubeObject {
    let shared = object;
    for (const key of this.keys) {
      const part = own(object, key);
      if (typeof part !== 'object' || part === null) continue;
      const text = key + JSON.stringify(part);
      if (text.length > MAX_LENGTH) continue;
      const known = this.parts.get(text);
      if (known) {
        shared = { ...shared, [key]: known };
      } else {
        if (this.parts.size >= MAX_PARTS) this.parts.clear();
        this.parts.set(text, part);
      }
    }
    return shared;
  }
}
