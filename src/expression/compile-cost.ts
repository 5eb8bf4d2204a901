// A policy of a few kilobytes can compile to gigabytes: its `match` is compiled for each rule, and a pattern's repeats
// are written out. So compiling counts what it makes. The count is an estimate in bytes, the same on every machine,
// and it bounds the time too, which goes with what is made.

export const MAX_POLICY_BYTES = 64 * 2 ** 20;

/** What each part is taken to cost, from the heap that thousands of them took. */
export const BYTES = {
  rule: 4000,
  /** A place in the document that is compiled to something. */
  place: 400,
  read: 1500,
  /** One more use of a read, as through a variable. */
  reuse: 100,
  diagnostic: 1000,
  /** A kind and subresource that a rule is reached by. */
  route: 800,
  celCharacter: 130,
  plainName: 250,
  glob: 1000,
  regex: 5000,
  regexInstruction: 100,
} as const;

export class TooCostlyError extends Error {}

/** The most instructions that RE2 writes the counted repeats in this text out to. It nests them up to 1,000. */
function repeatsIn(text: string): number {
  const groups = [0];
  let last = 0;
  let total = 0;
  for (const [token, least, most] of text.matchAll(/\{(\d{1,4})(?:,(\d{0,4}))?\}|\[[^\]]{0,99}\]|\\.|./gs)) {
    let added = 1;
    if (token === '(') {
      groups.push(0);
      continue;
    } else if (token === ')' && groups.length > 1) added = last = groups.pop() ?? 0;
    else if (least === undefined) last = 1;
    else {
      added = last * (Math.min(Math.max(Number(least), Number(most ?? 0), 1), 1000) - 1);
      total += added;
      last = 1;
    }
    groups.push((groups.pop() ?? 0) + added);
  }
  return total;
}

export const bytesOfGlob = (text: string): number => (/[*?]/.test(text) ? BYTES.glob : BYTES.plainName);

export const bytesOfRegex = (text: string): number =>
  BYTES.regex + BYTES.regexInstruction * (text.length + repeatsIn(text));

export const bytesOfCel = (source: string): number =>
  BYTES.celCharacter * source.length + BYTES.regexInstruction * repeatsIn(source);
