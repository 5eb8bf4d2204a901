// Kyverno's functions on strings.
import { RE2JS } from 're2js';
import {
  and,
  binary,
  cel,
  conditional,
  conditionalChain,
  literal,
  or,
  stringLiteral,
  type CelExpr,
} from '../../../cel-printer.js';
import { certain, uncertain, scalarText, UNKNOWN, type Term } from '../expressions/term.js';
import {
  numberResult,
  taking,
  textResult,
  TEXTS,
  booleanResult,
  type Call,
  type JmesFunction,
} from './call.js';

/** Go writes a group as `$1`, and CEL as `\1`. */
function replacement({ term, names }: Call, isLiteral: boolean): CelExpr {
  const given = scalarText(term(2));
  if (typeof given.constant !== 'string') {
    const escaped = cel`${given.value}.replace('\\\\', '\\\\\\\\')`;
    return isLiteral ? escaped : cel`regex.replace(${escaped}, '[$][{]?([0-9])[}]?', '\\\\\\\\\\\\1')`;
  }
  const escaped = given.constant.replaceAll('\\', '\\\\');
  if (isLiteral) return stringLiteral(escaped);
  const group = (_: string, braced?: string, bare?: string): string => {
    const name = braced ?? bare;
    if (name === undefined) return '$';
    if (!/^\d$/.test(name))
      throw names.refusal(`the group $${name} is not translated; write it as \${1} to \${9}`);
    return `\\${name}`;
  };
  return stringLiteral(escaped.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, group));
}

const replacing = (isLiteral: boolean) =>
  taking(3, (call) =>
    textResult(
      cel`regex.replace(${scalarText(call.term(1)).value}, ${call.value(0)}, ${replacement(call, isLiteral)})`,
    ),
  );

function trim({ term, value, names }: Call): Term {
  const { constant } = term(1);
  if (typeof constant !== 'string')
    throw names.refusal('trim() is translated only for characters that are written out');
  const set = `(${Array.from(constant, (character) => RE2JS.quote(character)).join('|')})+`;
  return textResult(cel`regex.replace(${value(0)}, ${stringLiteral(`^${set}|${set}$`)}, '')`);
}

/** A range has alternatives between `||`, each of comparisons that must all hold. */
function semverCompare({ term, value, names }: Call): Term {
  const { constant: range } = term(1);
  const compared = (written: string): CelExpr => {
    const [, sign = '', version] = /^([<>=!]=?)?(\d+\.\d+\.\d+\S*)$/.exec(written) ?? [];
    if (!version)
      throw names.refusal(
        'semver_compare() is translated only for a range of whole versions that is written out',
      );
    const operator = { '': '==', '=': '==', '!': '!=' }[sign] ?? sign;
    return binary(
      cel`semver(${value(0)}).compareTo(semver(${stringLiteral(version)}))`,
      operator,
      literal(0),
    );
  };
  const options = (typeof range === 'string' ? range : '').replace(/([<>=!])\s+/g, '$1').split('||');
  return booleanResult(or(...options.map((option) => and(...option.trim().split(/\s+/).map(compared)))));
}

export const TEXT_FUNCTIONS: Readonly<Record<string, JmesFunction>> = {
  base64_decode: taking(1, ({ value }) => textResult(cel`string(base64.decode(${value(0)}))`)),
  base64_encode: taking(1, ({ value }) => textResult(cel`base64.encode(bytes(${value(0)}))`)),
  compare: taking(2, ({ value }) =>
    numberResult(
      conditionalChain(
        [
          [binary(value(0), '<', value(1)), literal(-1)],
          [binary(value(0), '>', value(1)), literal(1)],
        ],
        literal(0),
      ),
    ),
  ),
  equal_fold: taking(2, ({ value }) =>
    booleanResult(binary(cel`${value(0)}.lowerAscii()`, '==', cel`${value(1)}.lowerAscii()`)),
  ),
  parse_json: taking(1, ({ value }) => uncertain(cel`json.unmarshal(${value(0)})`, [UNKNOWN])),
  parse_yaml: taking(1, ({ value }) => uncertain(cel`yaml.parse(${value(0)})`, [UNKNOWN])),
  pattern_match: taking(2, ({ term, value }) =>
    booleanResult(cel`${scalarText(term(1)).value}.like(${value(0)})`),
  ),
  regex_match: taking(2, ({ term, value }) =>
    booleanResult(cel`${scalarText(term(1)).value}.matches(${value(0)})`),
  ),
  regex_replace_all: replacing(false),
  regex_replace_all_literal: replacing(true),
  replace: taking(4, ({ value }) =>
    textResult(cel`${value(0)}.replace(${value(1)}, ${value(2)}, int(${value(3)}))`),
  ),
  replace_all: taking(3, ({ value }) => textResult(cel`${value(0)}.replace(${value(1)}, ${value(2)})`)),
  semver_compare: taking(2, semverCompare),
  split: taking(2, ({ value }) => certain(cel`${value(0)}.split(${value(1)})`, TEXTS)),
  to_boolean: taking(1, ({ value }) =>
    booleanResult(cel`{'true': true, 'false': false}[${value(0)}.lowerAscii()]`),
  ),
  to_lower: taking(1, ({ value }) => textResult(cel`${value(0)}.lowerAscii()`)),
  to_upper: taking(1, ({ value }) => textResult(cel`${value(0)}.upperAscii()`)),
  trim: taking(2, trim),
  trim_prefix: taking(2, ({ value }) =>
    textResult(
      conditional(
        cel`${value(0)}.startsWith(${value(1)})`,
        cel`${value(0)}.substring(size(${value(1)}))`,
        value(0),
      ),
    ),
  ),
  truncate: taking(2, ({ value }) =>
    textResult(cel`${value(0)}.substring(0, [[0, int(${value(1)})].max(), size(${value(0)})].min())`),
  ),
};
