// Whether a template is the library's, by digests of its code. Comments and layout are no change.
import { canonical, fingerprint } from '../../../../util/json.js';
import { regoTokens } from '../../rego/syntax/tokens.js';
import { RegoProblem } from '../../rego/syntax/tree.js';
import { LIBRARY_DIGESTS } from './library-digests.js';
import type { ConstraintTemplate } from './template.js';

export function digestsOf({ rego, cel, schema }: ConstraintTemplate): [rego: string, cel: string] {
  const modules = rego.map(({ source, field }) =>
    regoTokens(source, field).map(({ type, text }) => (type === 'string' ? [text] : text)),
  );
  // A default in the schema changes verdicts as the code does.
  const defaults = canonical(schema).match(/"default":[^,}]*/g) ?? [];
  return [
    fingerprint([modules, defaults]),
    cel ? fingerprint(canonical(cel.source).replace(/\\n|\s/g, '')) : '',
  ];
}

export interface Likeness {
  /** It judges as the library's template for its kind does. */
  readonly isUnchanged: boolean;
  readonly hasLibraryCel: boolean;
}

export function likenessOf(kind: string, template: ConstraintTemplate): Likeness {
  try {
    const [rego, cel] = digestsOf(template);
    const [libraryRego, libraryCel = ''] =
      (Object.hasOwn(LIBRARY_DIGESTS, kind) && LIBRARY_DIGESTS[kind]) || [];
    return {
      isUnchanged: rego === libraryRego && (cel === '' || cel === libraryCel) && !template.operations,
      hasLibraryCel: Object.values(LIBRARY_DIGESTS).some(([, one]) => one === cel),
    };
  } catch (error) {
    if (error instanceof RegoProblem) return { isUnchanged: false, hasLibraryCel: false };
    throw error;
  }
}
