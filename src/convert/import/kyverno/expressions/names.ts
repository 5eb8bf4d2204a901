import type { RuleSpec } from '../../../../policy/schema.js';
import { ROOTS } from '../../../../expression/context.js';
import type { LookupSpec } from '../../../../policy/lookup.js';
import type { FieldPath } from '../../../../util/errors.js';
import { canonical, type Json, type JsonObject } from '../../../../util/json.js';
import { conditional, isFieldName, NULL, raw, TRUE, type CelExpr } from '../../../cel-printer.js';
import { escapeTemplates } from '../../builders/templates.js';
import { Unconvertible } from '../../conversion.js';
import { certain, uncertain, type Term } from './term.js';

type Variable = NonNullable<RuleSpec['variables']>[number];

/** What is shared while one rule is converted. */
interface RuleParts {
  readonly variables: Variable[];
  readonly notes: string[];
  readonly isInline?: boolean;
  /** Every object that was given to the command. */
  readonly input: readonly JsonObject[];
}

const TAKEN = [
  ...ROOTS,
  'element',
  'node',
  'value',
  'field',
  'list',
  'map',
  'type',
  'int',
  'string',
  'bool',
  'double',
  'json',
  'yaml',
  'regex',
  'math',
  'optional',
];
/** From here on, a value that is used more than once gets a name. */
const LONG_TEXT = 60;

function unused(hint: string, isTaken: (name: string) => boolean): string {
  const cleaned = hint.replace(/\W/g, '_');
  const stem = isFieldName(cleaned) ? cleaned : `_${cleaned}`;
  let name = stem;
  for (let serial = 2; isTaken(name); serial++) name = `${stem}${serial}`;
  return name;
}

/** Where in a rule an expression is: what Kyverno's names mean there, and which names CEL has bound. */
export class Names {
  private constructor(
    readonly parts: RuleParts,
    readonly place: FieldPath,
    private readonly meanings: ReadonlyMap<string, (at: Names) => Term>,
    /** By macros and quantifiers. A variable can't read these. */
    private readonly bound: readonly string[],
  ) {}

  static start(input: readonly JsonObject[], notes: string[], place: FieldPath): Names {
    return new Names({ variables: [], notes, input }, place, new Map(), []);
  }

  at(...steps: FieldPath): Names {
    return new Names(this.parts, [...this.place, ...steps], this.meanings, this.bound);
  }

  /** For the same rule and its variables, with no name defined. */
  restarted(place: FieldPath): Names {
    return new Names(this.parts, place, new Map(), []);
  }

  refusal(why: string): Unconvertible {
    return new Unconvertible(why, this.place);
  }

  /** It is worked out when it is first used, as Kyverno does, so one that is never used can't be refused. */
  defining(name: string, meaning: (at: Names) => Term): Names {
    let known: Term | undefined;
    const meanings = new Map(this.meanings).set(name, (at) => (known ??= meaning(at)));
    return new Names(this.parts, this.place, meanings, this.bound);
  }

  meaningOf(name: string): Term | undefined {
    return this.meanings.get(name)?.(this);
  }

  binding(hint: string): [name: string, inside: Names] {
    const name = unused(hint, (one) => TAKEN.includes(one) || this.bound.includes(one));
    return [name, new Names(this.parts, this.place, this.meanings, [...this.bound, name])];
  }

  /** A variable of the rule. The same definition gets the same one. */
  variable(hint: string, definition: { cel: string } | { lookup: LookupSpec }): CelExpr {
    const { variables } = this.parts;
    const same = variables.find(
      (one) => canonical({ ...one, name: '' }) === canonical({ ...definition, name: '' }),
    );
    const name = same?.name ?? unused(hint, (one) => variables.some((other) => other.name === one));
    if (!same) variables.push({ name, ...definition });
    return raw(`variables.${name}`);
  }

  /** For a place that has no variables. */
  inline(): Names {
    return new Names({ ...this.parts, isInline: true }, this.place, this.meanings, this.bound);
  }

  /** Whether a variable could compute it. */
  private canName({ value }: Pick<Term, 'value'>): boolean {
    if (this.parts.isInline) return false;
    const code = value.text.replace(/'(?:[^'\\]|\\.)*'/g, '');
    return !this.bound.some((name) => new RegExp(`(?<![\\w.?])${name}\\b`).test(code));
  }

  /** The term as a variable, if it can be one. */
  named(term: Term, hint: string): Term {
    if (
      term.constant !== undefined ||
      term.fields ||
      /^variables\.\w+$/.test(term.direct.text) ||
      !this.canName(term)
    )
      return term;
    if (term.orEmpty && term.present.text.length < LONG_TEXT && this.canName({ value: term.present })) {
      const items = this.variable(hint, { cel: term.orEmpty.text });
      return {
        ...term,
        direct: items,
        orEmpty: items,
        value: conditional(term.present, items, NULL),
        path: undefined,
        parts: undefined,
      };
    }
    const expr = this.variable(hint, { cel: term.value.text });
    const { shapes, hasNullItems, isPlain, options, valid } = term;
    const more = { hasNullItems, isPlain, options, valid, path: expr.text };
    return term.present === TRUE ? certain(expr, shapes, more) : uncertain(expr, shapes, more);
  }

  /** For a term that is about to be written several times. */
  shortened(term: Term, hint: string): Term {
    const isShort =
      term.value.text.length < LONG_TEXT || term.path !== undefined || term.fields !== undefined;
    const { yes, no } = term.choice ?? {};
    const isShortChoice = yes && no?.constant !== undefined && yes.direct.text.length < LONG_TEXT;
    return isShort || isShortChoice ? term : this.named(term, hint);
  }

  /** A term as a policy's templates write it. That it is null is then an error. */
  template(term: Term, hint: string): Json {
    if (term.constant !== undefined) return escapeTemplates(term.constant);
    const isPath = /^(element|object|variables)(\.\w+)+$/.test(term.value.text);
    const {
      path = isPath
        ? term.value.text
        : this.named({ ...term, orEmpty: undefined, direct: term.value }, hint).path,
    } = term;
    if (path === undefined)
      throw this.refusal("it depends on the item of an inner loop, which a lookup or a message can't");
    return `{{ ${path} }}`;
  }
}
