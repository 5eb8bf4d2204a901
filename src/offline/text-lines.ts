import { structuredPatch } from 'diff';
import { toYaml } from '../util/yaml-output.js';
import type { Json } from '../util/json.js';
import { printable } from '../util/text.js';

export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

/** The lines of a unified diff between two values as YAML. */
export function diffLines(before: Json, after: Json, [from, to]: readonly [string, string]): string[] {
  const { hunks } = structuredPatch(from, to, toYaml([before]), toYaml([after]), '', '', { context: 3 });
  const body = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
  return [`--- ${from}`, `+++ ${to}`, ...body].map(printable);
}
