import { compileRequirements } from '../../expression/condition.js';
import { conditionsSchema } from '../../expression/condition-schema.js';
import { ELEMENT_SLOT } from '../../expression/context.js';
import { compileRewording, faultsOfEach } from '../../expression/failure.js';
import type { Located, Scope } from '../../expression/scope.js';
import type { FieldPath } from '../../util/errors.js';
import type { Finding } from '../capabilities.js';
import { defineRuleType } from '../rule-type.js';
import { whyNoElements, whyPassedOver } from './for-each.js';

export const require = defineRuleType({
  schema: conditionsSchema.min(1).describe('Conditions that must all hold. Each that fails is a violation.'),
  takesForEach: true,
  takesPodTemplates: true,

  compile(spec, { context, rule, message, forEach }) {
    const conditions = compileRequirements(spec, context);
    const reword = compileRewording(message, rule);

    const check = (scope: Scope, elementPlace?: FieldPath): Finding[] => {
      if (conditions.holds(scope)) return [];
      scope.allowForExplaining();
      return conditions.failures(scope).map((failure) => {
        const { message, forTenant, place = elementPlace } = reword(failure, scope);
        return { message, forTenant, place };
      });
    };
    const judge = (scope: Scope): Finding[] => {
      if (!forEach) return check(scope);
      const findings = faultsOfEach<Located, Finding>(
        (visit) => forEach.path.each(scope, visit),
        (element) => {
          scope.enter(ELEMENT_SLOT, element);
          if (forEach.when.holds(scope)) return check(scope, element.place);
          scope.notes?.push(whyPassedOver(forEach, element, scope));
          return [];
        },
      );
      scope.notes?.push(...whyNoElements(forEach, scope));
      return findings;
    };
    return [{ type: 'validate', targets: (requests) => requests.matched(), judge, ratchets: true }];
  },
});
