import { ACCESS_REVIEW } from '../k8s/api-server/access-review.js';
import { EvaluationError, UnavailableError } from '../util/errors.js';
import { textAt } from '../util/json.js';
import { compileCel, type CelInput, type CelProgram, CelValue } from './cel/index.js';
import { authorizerFor } from './cel/library/authorizer.js';
import { bytesOfCel } from './compile-cost.js';
import type { Context } from './context.js';
import { rootGetter } from './roots.js';
import type { Scope } from './scope.js';
import { timestampAt } from './cel/library/time.js';

export interface CelExpression {
  /** The result's type, or `dyn` if only evaluation can tell. */
  readonly kind: CelProgram['kind'];
  evaluate(scope: Scope): CelValue | undefined;
  test(scope: Scope): boolean;
}

// CEL bounds each evaluation by itself. These charges bound all of a rule's together, at a few times that.
const STEPS_PER_EVALUATION = 16;
const CEL_STEPS_PER_STEP = 4;

const isUnknown = (error: unknown): error is UnavailableError => error instanceof UnavailableError;

const asTimestamp = ({ subject: { env } }: Scope): CelValue | undefined =>
  env.now === undefined ? undefined : new CelValue(timestampAt(env.now));

function asAuthorizer({ subject: { request } }: Scope): CelValue {
  if (!request) throw new EvaluationError('authorizer needs a request, and there is none here');
  // Each review that it made would be judged in turn, without end.
  if (
    textAt(request, 'kind', 'kind') === ACCESS_REVIEW.kind &&
    textAt(request, 'kind', 'group') === ACCESS_REVIEW.group
  )
    throw new EvaluationError(
      `authorizer can't be asked about a ${ACCESS_REVIEW.kind}; remove that from kinds`,
    );
  return new CelValue(authorizerFor(request));
}

/** Roots whose value in CEL is not JSON. */
const TYPED_ROOTS = new Map([
  ['now', asTimestamp],
  ['authorizer', asAuthorizer],
]);

/** Connects a CEL program to the names in scope. */
export function compileCelExpression(source: string, context: Context): CelExpression {
  const { variables } = context;
  const roots = context.names.filter((name) => name !== 'variables');
  const names = { roots: new Set(roots), variables: new Set(variables.keys()) };
  context.spend(bytesOfCel(source));
  const program = context.attempt(() => compileCel(source, names));
  for (const read of program?.reads ?? []) context.record(read, { shallow: read.shallow });

  const typedGetter = (name: string) =>
    context.slotOf(name) === undefined ? TYPED_ROOTS.get(name) : undefined;
  const getters = new Map(roots.map((name) => [name, typedGetter(name) ?? rootGetter(name, context)]));
  const inputOf = (scope: Scope): CelInput => {
    scope.spend(STEPS_PER_EVALUATION);
    return {
      spend: (steps) => scope.spend(steps / CEL_STEPS_PER_STEP),
      searches: () => scope.searches,
      authorize: (spec) => scope.view.authorize(spec),
      isUnknown,
      root: (name) => getters.get(name)?.(scope),
      variable(name) {
        const variable = variables.get(name);
        return variable && scope.variable(variable);
      },
    };
  };
  return {
    kind: program?.kind ?? 'dyn',
    evaluate: (scope) => program?.evaluate(inputOf(scope)),
    test: (scope) => program?.test(inputOf(scope)) ?? false,
  };
}
