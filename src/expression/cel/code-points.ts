import type { Meter } from './meter.js';

// CEL counts code points. Most text has one to a UTF-16 unit, and needs no walk.
const SURROGATE = /[\ud800-\udfff]/;

const widthAt = (text: string, offset: number): number => ((text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1);

export function countPoints(text: string, meter: Meter): number {
  if (!SURROGATE.test(text)) return text.length;
  meter.spendOnText(text.length);
  let count = 0;
  for (let offset = 0; offset < text.length; offset += widthAt(text, offset)) count++;
  return count;
}

/** Where the text is after this many code points, which it must have. */
export function offsetOf(text: string, points: number, meter: Meter): number {
  if (!SURROGATE.test(text)) return points;
  meter.spendOnText(points);
  let offset = 0;
  for (let count = 0; count < points; count++) offset += widthAt(text, offset);
  return offset;
}
