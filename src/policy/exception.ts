import { BYTES } from '../expression/compile-cost.js';
import type { Context } from '../expression/context.js';
import { readsAny, type RecordedRead } from '../expression/reads.js';
import type { Scope } from '../expression/scope.js';
import { NAMESPACES, type WatchRequirement } from '../inventory/cluster-view.js';
import { sameKind, type KindCatalog } from '../k8s/kinds.js';
import { parseSelector } from '../k8s/selector.js';
import { EvaluationError } from '../util/errors.js';
import { isList, type Value } from '../util/json.js';
import type { RequestAttributes } from './capabilities.js';
import { compileDocument, type Measures } from './compile.js';
import { bytesOfMatch } from './compile-rule.js';
import type { KindBindings } from './kind-bindings.js';
import { compileMatch } from './match.js';
import { warnOfImpossiblePaths } from './path-warnings.js';
import type { Compiled, Rule } from './policy.js';
import { exceptionSchema, type ExceptionSpec } from './schema.js';

export interface Exception extends Measures {
  readonly name: string;
  readonly spec: ExceptionSpec;
  /** Milliseconds since 1970; Infinity if it never expires. */
  readonly expiresAt: number;
  readonly reads: readonly RecordedRead[];
  readonly requirements: readonly WatchRequirement[];
  names(rule: Rule): boolean;
  /** False if the namespace's name alone shows that it covers nothing there. */
  reaches(namespace: string): boolean;
  covers(scope: Scope, attributes: RequestAttributes): boolean;
}

/** An exception is never wider than it looks, so a filter that filters nothing is refused. */
function refuseEmptyFilters(match: ExceptionSpec['match'], context: Context): void {
  const fields = Object.entries(match) as [keyof typeof match, Value][];
  if (fields.every(([field, value]) => field === 'scope' && value === '*')) {
    context.error(
      'an empty match would except everything; name the namespaces, kinds or objects that are meant',
    );
  }
  for (const [field, value] of fields) {
    const isEmpty = field.endsWith('Selector')
      ? parseSelector(value).length === 0
      : isList(value) && value.length === 0;
    if (isEmpty)
      context.at(field).error('is empty, and so would not narrow the exception; fill it in or remove it');
  }
}

function compileSpec(
  spec: ExceptionSpec,
  bindings: KindBindings,
  atSpec: Context,
): Omit<Exception, 'name' | keyof Measures> {
  const {
    kinds: kindNames,
    operations,
    subresources,
    namespaces,
    excludeNamespaces,
    namespaceSelector,
  } = spec.match;
  const reads: RecordedRead[] = [];
  const context = atSpec.at('match').recordingInto(reads);
  context.spend(BYTES.rule + bytesOfMatch(spec.match));
  refuseEmptyFilters(spec.match, context);
  const kinds =
    kindNames && !kindNames.includes('*') ? bindings.resolveAll(kindNames, context.at('kinds')) : undefined;
  const match = compileMatch([{ spec: spec.match, context }]);
  warnOfImpossiblePaths(reads, subresources ? [] : (kinds ?? []), new Map(), context);
  const needsNamespace = (namespaces ?? excludeNamespaces ?? namespaceSelector) !== undefined;
  const expiresAt = spec.expires === undefined ? Infinity : Date.parse(spec.expires);

  const matches = (scope: Scope): boolean => {
    try {
      return match.mismatch(scope) === undefined;
    } catch (error) {
      if (error instanceof EvaluationError) return false;
      throw error;
    }
  };
  return {
    spec,
    expiresAt,
    reads,
    requirements: readsAny(reads, 'namespaceObject') ? [NAMESPACES] : [],
    names: (rule) =>
      spec.policies.some(({ name, rules }) => name === rule.policy && (rules?.includes(rule.name) ?? true)),
    reaches: (namespace) => (namespace === '' ? !needsNamespace : match.allowsNamespace(namespace)),
    covers: (scope, { kind, subresource, operation, now }) =>
      now < expiresAt &&
      (kinds?.some((wanted) => sameKind(wanted, kind)) ?? true) &&
      // In an audit, a stored object stands for its own CREATE.
      (operations?.includes(operation === 'AUDIT' ? 'CREATE' : operation) ?? true) &&
      (subresources?.includes(subresource) ?? true) &&
      !(needsNamespace && scope.subject.namespace === '') &&
      matches(scope),
  };
}

export const compileException = (document: Value, served: KindCatalog): Compiled<Exception> =>
  compileDocument(
    exceptionSchema,
    document,
    served,
    ({ spec }) => spec.match.kinds ?? [],
    ({ spec, metadata: { name } }, bindings, context) => ({
      name,
      ...compileSpec(spec, bindings, context),
    }),
  );
