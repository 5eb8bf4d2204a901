import { API_VERSION } from '../../k8s/api-group.js';
import { uidOf, type KubeObject } from '../../k8s/kube-object.js';
import { parseVersion } from '../../k8s/resource-version.js';
import { GATE_LEDGERS } from '../../kube/resources.js';
import { formatGrant, parseGrant } from '../../ledger/allowances/grant.js';
import type { Contents } from '../../ledger/ledger-state.js';
import { dig, objectAt, textAt, type JsonObject } from '../../util/json.js';

/**
 * Format 2 adds lines that start with `+` to those of format 1. The first release would erase them, and it writes
 * nothing over a format that it doesn't know. So the ledger has format 2 when it has such a line, and only then.
 */
export const LEDGER_FORMAT = 2;

export const TURN_ANNOTATION = 'tallygate.dev/turn';

/** The contents, with the holds as they are stored. */
export interface StoredLedger extends Required<Omit<Contents, 'holds'>> {
  readonly lines: readonly string[];
  /** The names of the GateLedgers that each have one large hold. */
  readonly largeHolds: readonly string[];
}

export function isReadable(object: KubeObject): boolean {
  const format = dig(object, 'spec', 'format') ?? 1;
  return format === 1 || format === LEDGER_FORMAT;
}

export const gateLedger = (metadata: JsonObject, spec: JsonObject): KubeObject => ({
  apiVersion: API_VERSION,
  kind: GATE_LEDGERS.kind,
  // An empty entry turns off field tracking, which would cost the API server more than the write itself.
  metadata: { ...metadata, managedFields: [{}] },
  spec,
});

export function specOf({ floors, lines, grants, marks, largeHolds }: StoredLedger): JsonObject {
  const added = [
    ...grants.map((grant) => `+grant ${formatGrant(grant)}`),
    ...Array.from(marks, ([key, id]) => `+mark ${key} ${id}`),
    ...largeHolds.map((name) => `+hold ${name}`),
  ];
  return {
    format: added.length > 0 ? LEDGER_FORMAT : 1,
    floors: Object.fromEntries(Object.entries(floors).map(([kind, floor]) => [kind, String(floor)])),
    holds: [...lines, ...added].join('\n'),
  };
}

export function storedIn(object: KubeObject): StoredLedger {
  // `spec.uid` is another object's if a tool such as Velero copied the ledger here. Its floors are then another
  // cluster's versions, and requests would wait for ever for a watch to reach them.
  const isCopy = ![uidOf(object), ''].includes(textAt(object, 'spec', 'uid') ?? '');
  const spec = isCopy ? {} : objectAt(object, 'spec');
  const floors = objectAt(spec, 'floors');
  const lines = (textAt(spec, 'holds') ?? '').split('\n');
  const after = (start: string): string[] =>
    lines.filter((line) => line.startsWith(start)).map((line) => line.slice(start.length));
  return {
    floors: Object.fromEntries(Object.keys(floors).map((kind) => [kind, parseVersion(textAt(floors, kind))])),
    lines: lines.filter((line) => !line.startsWith('+')),
    grants: after('+grant ').map(parseGrant),
    marks: new Map(
      after('+mark ').map((text) => {
        const [key = '', id = ''] = text.split(' ');
        return [key, id];
      }),
    ),
    largeHolds: after('+hold '),
  };
}
