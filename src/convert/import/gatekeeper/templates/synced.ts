// The kinds that Gatekeeper keeps in `data.inventory`, as far as the input tells.
import { z } from 'zod';
import { kindOf, type KindRef } from '../../../../k8s/kinds.js';
import { listAt, textAt, type JsonObject } from '../../../../util/json.js';

const names = z.array(z.string());
const requirementsSchema = z.array(z.array(z.object({ groups: names, versions: names, kinds: names })));

/** JSON, which the library writes inside a further pair of quotes. It is only a hint to Gatekeeper too, so a bad one says nothing. */
function requiredBy(template: JsonObject): KindRef[] {
  const text = textAt(template, 'metadata', 'annotations', 'metadata.gatekeeper.sh/requires-sync-data') ?? '';
  try {
    return requirementsSchema
      .parse(JSON.parse(text.replace(/^[\s"]+|[\s"]+$/g, '')))
      .flat()
      .flatMap(({ groups, versions, kinds }) =>
        groups.flatMap((group) => kinds.map((kind) => ({ group, kind, version: versions[0] }))),
      );
  } catch {
    return [];
  }
}

export function syncedKinds(template: JsonObject, input: readonly JsonObject[]): KindRef[] {
  const entries = input
    .filter((object) => kindOf(object).group.endsWith('.gatekeeper.sh'))
    .flatMap((object) => [...listAt(object, 'spec', 'sync', 'syncOnly'), ...listAt(object, 'spec', 'gvks')]);
  const synced = entries.map((entry) => ({
    group: textAt(entry, 'group') ?? '',
    kind: textAt(entry, 'kind') ?? '',
    version: textAt(entry, 'version'),
  }));
  return [...synced.filter(({ kind }) => kind !== ''), ...requiredBy(template)];
}
