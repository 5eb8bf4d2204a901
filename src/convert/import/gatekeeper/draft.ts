import { RE2JS } from 're2js';
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { parseTemplate } from '../../../expression/path-syntax.js';
import type { PolicySpec, RuleSpec } from '../../../policy/schema.js';
import type { Json, Value } from '../../../util/json.js';
import { isSet, mapCondition } from '../builders/conditions.js';
import { onlyWhen } from '../builders/rules.js';

/** A whole text, or with `isPrefix` whatever starts with it. */
export interface TextPattern {
  readonly text: string;
  readonly isPrefix?: boolean;
}

export const exactly = (text: string): TextPattern => ({ text });
export const ANYTHING: TextPattern = { text: '', isPrefix: true };

/** Gatekeeper's usual wildcard: only a final star is special. */
export const trailingStar = (entry: string): TextPattern =>
  entry.endsWith('*') ? { text: entry.slice(0, -1), isPrefix: true } : { text: entry };

/** Whether an operand is a template that reads this parameter and nothing else. */
function isParameter(operand: Json | undefined, param: string): boolean {
  const [part, ...others] = typeof operand === 'string' ? parseTemplate(operand) : [];
  return typeof part === 'object' && others.length === 0 && part.text === `params.${param}`;
}

/** A copy of a library policy, which a recipe edits until it judges as the Constraint does. */
export class PolicyDraft {
  readonly notes: string[] = [];

  constructor(
    readonly spec: PolicySpec,
    readonly params: Record<string, Value>,
  ) {}

  rule(name: string): RuleSpec {
    const rule = this.spec.rules.find((candidate) => candidate.name === name);
    if (!rule) throw new Error(`the library's policy has no rule "${name}"`);
    return rule;
  }

  /** Makes a rule apply only when these hold too. */
  guard(name: string, ...conditions: ConditionSpec[]): void {
    Object.assign(this.rule(name), onlyWhen(this.rule(name), ...conditions));
  }

  /** Gatekeeper's version of many a rule reports nothing while its parameter is absent. */
  skipWithout(param: string, ...rules: string[]): void {
    if (this.params[param] !== undefined) return;
    for (const name of rules) this.guard(name, isSet(`params.${param}`));
    this.notes.push(
      `${rules.join(' and ')} will report nothing until params.${param} is set, as in Gatekeeper`,
    );
  }

  drop(name: string): void {
    this.spec.rules.splice(this.spec.rules.indexOf(this.rule(name)), 1);
  }

  /**
   * Replaces each condition of the rules' `when` and `require` for which `change` gives another. If there is none,
   * the library's policy has changed under its recipe, and carrying on would import a wrong policy.
   */
  replaceConditions(change: (condition: ConditionSpec) => ConditionSpec | undefined): void {
    let count = 0;
    const replace = (condition: ConditionSpec): ConditionSpec => {
      const changed = change(condition);
      if (changed) count++;
      return changed ?? condition;
    };
    for (const rule of this.spec.rules)
      for (const field of ['when', 'require'] as const)
        rule[field] &&= rule[field].map((condition) => mapCondition(condition, replace));
    if (count === 0) throw new Error("the library's policy has no condition that its recipe replaces");
  }

  /** Sets a parameter that rules test with `like`. A glob can't hold a literal `*` or `?`, so those turn the tests into `matches`. */
  setPatterns(param: string, patterns: readonly TextPattern[]): void {
    const needsRegex = patterns.some(({ text }) => /[*?]/.test(text));
    const written = patterns.map(({ text, isPrefix }) =>
      needsRegex ? `^${RE2JS.quote(text)}${isPrefix ? '' : '$'}` : `${text}${isPrefix ? '*' : ''}`,
    );
    this.params[param] = [...new Set(written)];
    if (!needsRegex) return;
    this.replaceConditions(({ like, ...rest }) =>
      isParameter(like, param) ? { ...rest, matches: like } : undefined,
    );
  }
}
