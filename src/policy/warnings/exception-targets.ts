import type { Diagnostic } from '../../expression/context.js';
import { nearest, suggestion } from '../../util/suggest.js';
import { quote } from '../../util/text.js';
import type { ExceptionSpec } from '../schema.js';
import { boundedWarnings, placed, warningAt } from './warning.js';

/** The names of each policy's rules. Undefined for a policy that is there but doesn't compile. */
export type RuleNames = ReadonlyMap<string, readonly string[] | undefined>;

function fixFor(name: string, policies: RuleNames): string {
  const [policy = '', rule] = name.split('/');
  if (rule && policies.has(policy)) return `write {name: ${policy}, rules: [${rule}]}`;
  if (/[*?]/.test(name)) return 'this takes no glob, so list each policy';
  const likely = nearest(name, policies.keys());
  if (likely) return `did you mean "${likely}"?`;
  const [owner] = [...policies].find(([, rules]) => rules?.includes(name)) ?? [];
  return owner
    ? `that is a rule: write {name: ${owner}, rules: [${name}]}`
    : 'correct the name, or remove it';
}

function* aboutTargets(spec: ExceptionSpec, policies: RuleNames): Iterable<Diagnostic> {
  for (const {
    value: { name, rules },
    place,
  } of placed(spec.policies, 'spec', 'policies')) {
    if (!policies.has(name))
      yield warningAt(
        { place: [...place, 'name'] },
        `no policy named ${quote(name)} is loaded; ${fixFor(name, policies)}`,
      );
    const known = policies.get(name);
    for (const rule of placed(rules, ...place, 'rules')) {
      if (known?.includes(rule.value) === false)
        yield warningAt(
          rule,
          `${name} has no rule ${quote(rule.value)}${suggestion(rule.value, known) || '; correct the name, or remove it'}`,
        );
    }
  }
}

/** Where an exception names a policy or a rule that is not there, and so excepts nothing. */
export const targetWarnings = (spec: ExceptionSpec, policies: RuleNames): Diagnostic[] =>
  boundedWarnings(aboutTargets(spec, policies));
