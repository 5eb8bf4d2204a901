import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Violation } from '../engine/verdict.js';
import type { Location } from '../files/source.js';
import { objectKey, type ResourceRef } from '../k8s/kube-object.js';
import { ruleId } from '../policy/rule-ref.js';
import type { Action, Severity } from '../policy/schema.js';
import { fingerprint, type JsonObject } from '../util/json.js';
import { subjectOf } from './subject.js';

export interface SarifFinding extends Omit<Violation, 'place'> {
  readonly resource: ResourceRef;
  /** Absent for an object that came from a cluster. */
  readonly location?: Location;
}

const LEVELS: Record<Action, string> = { Deny: 'error', Warn: 'warning', Audit: 'note' };
/** The scale on which code scanning services rank findings. */
const SCORES: Record<Severity, string> = {
  info: '0.0',
  low: '2.0',
  medium: '5.5',
  high: '8.0',
  critical: '9.5',
};

/** In a SARIF message braces are placeholders and `[text](target)` is a link, but this is users' text. */
export const asPlainText = (text: string): string =>
  text.replace(/[{}]/g, '$&$&').replace(/\[([^[\]]*)\]\(/g, '\\[$1\\](');

function uriOf(file: string): string {
  const path = relative('.', file);
  const steps = path.split(sep);
  return isAbsolute(path) || steps[0] === '..'
    ? pathToFileURL(file).href
    : steps.map(encodeURIComponent).join('/');
}

function resultOf(finding: SarifFinding, id: string, ruleIndex: number): JsonObject {
  const { action, message, field, group, resource, location } = finding;
  const key = objectKey(resource.namespace ?? '', resource.name);
  const physicalLocation = location && {
    artifactLocation: { uri: uriOf(location.file) },
    region: { startLine: location.line, startColumn: location.column },
  };
  const fullyQualifiedName = `${resource.kind}/${key}`;
  return {
    ruleId: id,
    ruleIndex,
    level: LEVELS[action],
    message: { text: asPlainText(`${subjectOf(resource)}: ${message}`) },
    locations: [
      { physicalLocation, logicalLocations: [{ name: resource.name, fullyQualifiedName, kind: 'resource' }] },
    ],
    // Without the line and the message, so that a finding stays the same one as the file and the totals change.
    partialFingerprints: {
      'tallygate/v1': fingerprint([id, group ?? fullyQualifiedName, field ?? ''], 32),
    },
    properties: { action, field, resource: { ...resource } },
  };
}

function descriptorOf(id: string, { action, severity }: SarifFinding): JsonObject {
  return {
    id,
    shortDescription: { text: id },
    defaultConfiguration: { level: LEVELS[action] },
    properties: severity && { severity, 'security-severity': SCORES[severity] },
  };
}

/** A SARIF 2.1.0 log in pieces, one for each finding. The rules come last, so nothing else is held in memory. */
export async function* sarifPieces(
  findings: Iterable<SarifFinding> | AsyncIterable<SarifFinding>,
  /** More properties of the run, asked for once the findings have ended. */
  closing: () => JsonObject = () => ({}),
): AsyncGenerator<string> {
  const indexes = new Map<string, number>();
  const rules: JsonObject[] = [];
  let separator = '';
  yield '{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{"results":[';
  for await (const finding of findings) {
    const id = ruleId(finding);
    const index = indexes.get(id) ?? rules.push(descriptorOf(id, finding)) - 1;
    indexes.set(id, index);
    yield `${separator}\n${JSON.stringify(resultOf(finding, id, index))}`;
    separator = ',';
  }
  const tool = { driver: { name: 'tallygate', rules } };
  yield `\n],${JSON.stringify({ columnKind: 'utf16CodeUnits', tool, ...closing() }).slice(1)}]}\n`;
}
