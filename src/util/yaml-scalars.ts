// kubectl reads YAML with go-yaml 2: YAML 1.1 without timestamps or base 60, and with Go's own number syntax.

export type Scalar = string | number | boolean | null;

const spelled = (value: Scalar, words: string): [string, Scalar][] =>
  words.split(' ').map((word) => [word, value]);

const WORDS = new Map([
  ...spelled(true, 'y Y yes Yes YES true True TRUE on On ON'),
  ...spelled(false, 'n N no No NO false False FALSE off Off OFF'),
  ...spelled(null, ' ~ null Null NULL'),
  ...spelled(NaN, '.nan .NaN .NAN'),
  ...spelled(Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'),
  ...spelled(-Infinity, '-.inf -.Inf -.INF'),
]);

const PREFIXED_INTEGER = /^([+-]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+)$/i;
const SIGNED_BINARY = /^0b([+-])([01]+)$/;
const DECIMAL = /^[+-]?(\.\d+|\d+(\.\d*)?)(e[+-]?\d+)?$/i;
// After a leading dot, an underscore counts only between digits.
const FRACTION = /^\.\d+(_\d+)*(e[+-]?\d+(_\d+)*)?$/i;

/** The value of a scalar that has no quotes. */
export function plainValue(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[\d+-]/.test(text) && !FRACTION.test(text)) return text;

  const digits = text.replaceAll('_', '');
  const [, sign, prefixed] = PREFIXED_INTEGER.exec(digits.replace(SIGNED_BINARY, '$10b$2')) ?? [];
  if (prefixed !== undefined) {
    const magnitude = BigInt(prefixed.replace(/^0(?=\d)/, '0o'));
    const integer = sign === '-' ? -magnitude : magnitude;
    if (integer >= -(2n ** 63n) && integer < 2n ** (sign ? 63n : 64n)) return Number(integer);
  }
  const number = DECIMAL.test(digits) ? Number(digits) : NaN;
  return Number.isFinite(number) ? number || 0 : text;
}

/** The JSON key that a YAML key becomes. */
export function keyText(value: Exclude<Scalar, null>, source: string): string {
  const isFloat = typeof value === 'number' && /[.e]/i.test(source) && !/x/i.test(source);
  if (!isFloat) return String(value);

  // Go prints the fewest digits that identify the nearest 32-bit float.
  const single = Math.fround(value);
  if (!Number.isFinite(single)) return Number.isNaN(single) ? '.nan' : single > 0 ? '.inf' : '-.inf';
  let digits = 0;
  while (Math.fround(Number(single.toExponential(digits))) !== single) digits++;
  const scientific = single.toExponential(digits);
  const exponent = Number(scientific.split('e')[1]);
  return exponent < -4 || exponent >= 6
    ? scientific.replace(/(?<=e.)\d$/, '0$&')
    : String(Number(scientific));
}
