import { RE2JS } from 're2js';
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import type { PolicySpec, RuleSpec } from '../../../policy/schema.js';
import type { Value } from '../../../util/json.js';

/** A whole text, or with `isPrefix` whatever starts with it. */
export interface Pattern {
  readonly text: string;
  readonly isPrefix?: boolean;
}

export const exactly = (text: string): Pattern => ({ text });
export const ANYTHING: Pattern = { text: '', isPrefix: true };

/** Gatekeeper's usual wildcard: only a final star is special. */
export const trailingStar = (entry: string): Pattern =>
  entry.endsWith('*') ? { text: entry.slice(0, -1), isPrefix: true } : { text: entry };

export const isSet = (path: string): ConditionSpec => ({ path, exists: true });

/** A library policy on its way to behaving as a Constraint does. */
export class Draft {
  readonly notes: string[] = [];

  constructor(
    public spec: PolicySpec,
    readonly params: Record<string, Value>,
  ) {}

  rule(name: string): RuleSpec {
    const rule = this.spec.rules.find((candidate) => candidate.name === name);
    if (!rule) throw new Error(`the library's policy has no rule "${name}"`);
    return rule;
  }

  /** Makes a rule apply only when these hold too. */
  guard(name: string, ...conditions: ConditionSpec[]): void {
    const rule = this.rule(name);
    rule.when = [...conditions, ...(rule.when ?? [])];
  }

  /** Gatekeeper's version of many a rule reports nothing while its parameter is absent. */
  idleWithout(param: string, ...rules: string[]): void {
    if (this.params[param] !== undefined) return;
    for (const name of rules) this.guard(name, isSet(`params.${param}`));
    this.notes.push(
      `${rules.join(' and ')} will report nothing until params.${param} is set, as in Gatekeeper`,
    );
  }

  drop(name: string): void {
    this.spec.rules.splice(this.spec.rules.indexOf(this.rule(name)), 1);
  }

  /** Replaces a piece of the policy's JSON. Users' text is never in there: `params` is kept apart. */
  rewrite(from: string, to: string): void {
    const text = JSON.stringify(this.spec);
    if (!text.includes(from)) throw new Error(`the library's policy has no ${from}`);
    this.spec = JSON.parse(text.split(from).join(to)) as PolicySpec;
  }

  /** Sets a parameter that rules test with `like`. A glob can't hold a literal `*` or `?`; an expression can. */
  setPatterns(param: string, patterns: readonly Pattern[]): void {
    const needsRegex = patterns.some(({ text }) => /[*?]/.test(text));
    const written = patterns.map(({ text, isPrefix }) =>
      needsRegex ? `^${RE2JS.quote(text)}${isPrefix ? '' : '$'}` : `${text}${isPrefix ? '*' : ''}`,
    );
    this.params[param] = [...new Set(written)];
    if (needsRegex) this.rewrite(`"like":"{{ params.${param} `, `"matches":"{{ params.${param} `);
  }
}
