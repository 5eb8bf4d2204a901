import { ENCODINGS } from './encoding.generated.js';

/** How Go writes the fields of one type as JSON. */
export interface Encoding {
  /** A pointer tells a zero from no value, so `replicas: 0` is kept where `hostNetwork: false` is not. */
  readonly pointers: ReadonlySet<string>;
  /** Written even if they have no value. */
  readonly alwaysWritten: readonly string[];
}

const rows = new Map(ENCODINGS);
const encodings = new Map<string, Encoding>();

/** Undefined for a type that the table doesn't have. */
export function encodingOf(type: string): Encoding | undefined {
  const row = rows.get(type);
  if (row === undefined || encodings.has(type)) return encodings.get(type);
  const marked = (mark: string): string[] =>
    row.split(' ').flatMap((field) => (field.includes(mark) ? field.replace(/[*!]/g, '') : []));
  const encoding = { pointers: new Set(marked('*')), alwaysWritten: marked('!') };
  encodings.set(type, encoding);
  return encoding;
}
