const STRING = String.raw`(?<string>"(?:[^"\\\t\n]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*)(?<quote>"?)`;
const LITERAL = String.raw`(?<literal>true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)`;
const TOKEN = new RegExp(String.raw`${STRING}|${LITERAL}|[^ \t\n]`, 'g');

// Tokens go by their first character, and every literal by "0".
const VALUE = '{["0';

/**
 * Where text that `JSON.parse` refused stops being JSON, or its length if it is only unfinished. `JSON.parse` doesn't
 * always say where, and `yaml` accepts mistakes such as a trailing comma.
 */
export function firstInvalidOffset(text: string): number {
  const closers: string[] = [];
  let allowed = VALUE;
  for (const { 0: token, index, groups = {} } of text.matchAll(TOKEN)) {
    const type = groups.literal ? '0' : token.charAt(0);
    if (!allowed.includes(type)) return index;
    if (groups.string && !groups.quote) return index + token.length;

    if (type === '{' || type === '[') {
      closers.push(type === '{' ? '}' : ']');
      allowed = type === '{' ? '"}' : `${VALUE}]`;
    } else if (type === ',') allowed = closers.at(-1) === '}' ? '"' : VALUE;
    else if (type === ':') allowed = VALUE;
    else if (type === '"' && !allowed.includes(VALUE)) allowed = ':';
    else {
      if (type === closers.at(-1)) closers.pop();
      const closer = closers.at(-1);
      allowed = closer ? `,${closer}` : '';
    }
  }
  return text.length;
}
