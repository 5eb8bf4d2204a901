import { Document, Scalar, visit } from 'yaml';
import { plainValue } from './yaml-scalars.js';
import type { Json } from './json.js';

// Strings to kubectl, but dates, base 60 or operators to other YAML 1.1 readers; and kubectl's merge key.
const AMBIGUOUS = /^(\d{4}-\d\d?-\d\d?([Tt ].*)?|[+-]?\d[\d_]*(:[0-5]?\d)+(\.\d*)?|<<|=)$/;
// Line breaks or forbidden characters to kubectl, which the library would write as they are.
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
// What only double quotes keep through every reader and editor.
const FRAGILE = /[^\n -\uffff]|^\s|[ ]$|[ ]\n|\n\n$/;

function styleOf(text: string, isKey: boolean): Scalar.Type | undefined {
  const multiline = text.includes('\n');
  const needsQuotes =
    plainValue(text) !== text ||
    AMBIGUOUS.test(text) ||
    FRAGILE.test(text) ||
    text.search(UNPRINTABLE) >= 0 ||
    (multiline && isKey);
  if (needsQuotes) return Scalar.QUOTE_DOUBLE;
  return multiline ? Scalar.BLOCK_LITERAL : undefined;
}

function documentText(value: Json): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(position, node) {
      if (typeof node.value === 'string') node.type = styleOf(node.value, position === 'key');
    },
  });
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true })
    .replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** One YAML document for each value, which kubectl and `parseDocuments` read back unchanged. */
export const toYaml = (values: readonly Json[]): string => values.map(documentText).join('---\n');
