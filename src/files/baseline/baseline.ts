import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { refOf, isKubeObject } from '../../k8s/kube-object.js';
import { formatFieldPath, InputError } from '../../util/errors.js';
import { printable } from '../../util/text.js';
import { parseDocuments } from '../documents.js';
import { unreadable } from '../find-files.js';
import { errorAt } from '../source.js';
import { fieldByNameOf, parseFieldPath } from './field-names.js';
import { identityOf, resourceKey, type Identified } from './identity.js';

const entrySchema = z.object({
  policy: z.string(),
  rule: z.string(),
  resource: z.object({
    apiVersion: z.string(),
    kind: z.string(),
    namespace: z.string().optional(),
    name: z.string(),
  }),
  field: z.string().optional(),
  fieldByName: z.string().optional(),
  group: z.string().optional(),
  nearMaximum: z.boolean().optional(),
});

/** Of `check -o json` and `audit -o json`, in every release. */
const reportSchema = z.object({
  violations: z.array(entrySchema),
  errors: z.array(entrySchema).default([]),
  objects: z.array(z.unknown()).default([]),
  workloads: z.unknown().optional(),
});
type Report = z.infer<typeof reportSchema>;

const FIX = 'a baseline is what "tallygate check" or "tallygate audit" printed with -o json';

/** The first release gave no `fieldByName`, but its `check` printed the objects that the indexes are into. */
function violationsIn({ violations, objects }: Report): Identified[] {
  const byKey = new Map(objects.filter(isKubeObject).map((object) => [resourceKey(refOf(object)), object]));
  if (violations.some(({ fieldByName }) => fieldByName !== undefined)) return violations;
  return violations.map((one) => ({
    ...one,
    fieldByName: fieldByNameOf(byKey.get(resourceKey(one.resource)), parseFieldPath(one.field ?? '')),
  }));
}

/** The violations and errors of an earlier run. Each excuses one like it, so a second one is new. */
export class Baseline {
  readonly isByWorkload: boolean;
  /** How many have excused nothing so far. */
  unmatched = 0;
  private readonly counts = new Map<string, number>();

  private constructor(report: Report) {
    this.isByWorkload = report.workloads !== undefined;
    const errors = report.errors.map((error) => ({ ...error, isError: true }));
    for (const key of [...violationsIn(report), ...errors].map(identityOf)) {
      this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
      this.unmatched++;
    }
  }

  static read(path: string): Baseline {
    let bytes: Buffer;
    try {
      bytes = readFileSync(path);
    } catch (error) {
      throw unreadable(path, error);
    }
    const [document, second] = parseDocuments(bytes, path);
    if (!document)
      throw new InputError(
        printable(
          `${path}: this file is empty; ${FIX}. A shell empties the file after ">" before the command starts`,
        ),
      );
    if (second) throw errorAt(second.locate([]), `this is a second document; ${FIX}, once`);
    const { data, error } = reportSchema.safeParse(document.value);
    if (data) return new Baseline(data);
    const place = (error.issues[0]?.path ?? []).filter((step) => typeof step !== 'symbol');
    throw errorAt(
      document.locate(place),
      `${formatFieldPath(place) || 'violations'} is missing or wrong; ${FIX}`,
    );
  }

  /**
   * Whether it was there before. An entry that doesn't name a list's item stands for any of its items, and one for
   * going over a limit also for coming near it.
   */
  excuses(found: Identified): boolean {
    for (const key of [found, { ...found, fieldByName: undefined, nearMaximum: false }].map(identityOf)) {
      const count = this.counts.get(key);
      if (!count) continue;
      this.counts.set(key, count - 1);
      this.unmatched--;
      return true;
    }
    return false;
  }
}
