import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { PolicySet } from '../engine/policy-set.js';
import { identityOf } from '../files/baseline/identity.js';
import { fileNameOf, STANDARD_INPUT } from '../files/find-files.js';
import type { Region } from '../files/regions.js';
import { objectKey } from '../k8s/kube-object.js';
import { ruleId } from '../policy/rule-ref.js';
import type { Action, Severity } from '../policy/schema.js';
import { fingerprint, type JsonObject } from '../util/json.js';
import { truncate } from '../util/text.js';
import { sentenceOf, type FindingsReport, type Notice, type ReportedFinding } from './findings.js';
import { TALLYGATE_VERSION } from './version.js';

// GitHub's code scanning asks for more than SARIF does: a physical location with all four numbers of its region, two
// descriptions and help for each rule, and a fingerprint under the one name that it reads.

const LEVELS: Record<Action, string> = { Deny: 'error', Warn: 'warning', Audit: 'note' };
/** The scale on which code scanning services rank findings. */
const SCORES: Record<Severity, string> = {
  info: '0.0',
  low: '2.0',
  medium: '5.5',
  high: '8.0',
  critical: '9.5',
};
const LONGEST_DESCRIPTION = 1000;
const WHOLE_OBJECT = { startLine: 1, startColumn: 1, endLine: 1, endColumn: 2 };

/** In a SARIF message braces are placeholders and `[text](target)` is a link, but this is users' text. */
function asPlainText(text: string): string {
  const unbraced = text.replace(/[{}]/g, '$&$&');
  // A link's text may hold brackets and escapes of its own. Without a link, a field's `[0]` is left readable.
  return unbraced.includes('](') ? unbraced.replace(/[\\[\]]/g, '\\$&') : unbraced;
}

/** By way of bytes, since a lone surrogate can't be encoded. */
const joinedAsUri = (steps: readonly string[]): string =>
  steps.map((step) => encodeURIComponent(Buffer.from(step).toString())).join('/');

function uriOf(file: string): string {
  if (file === fileNameOf(STANDARD_INPUT)) return 'stdin';
  const path = relative('.', file);
  const steps = path.split(sep);
  return isAbsolute(path) || steps[0] === '..' ? pathToFileURL(file).href : joinedAsUri(steps);
}

const inFile = ({ start, end }: Region): JsonObject => ({
  artifactLocation: { uri: uriOf(start.file) },
  region: { startLine: start.line, startColumn: start.column, endLine: end.line, endColumn: end.column },
});

/** No file has it, so its path is made of what stays the same from one audit to the next. */
function inCluster({ resource, group, policy, rule }: ReportedFinding): JsonObject {
  const steps =
    resource && group === undefined
      ? [resource.namespace ?? '', resource.kind, resource.name]
      : ['GatePolicy', policy, rule];
  return {
    artifactLocation: { uri: joinedAsUri(['cluster', ...steps.filter(Boolean)]) },
    region: WHOLE_OBJECT,
  };
}

/** Gives a finding what stays the same as lines move and totals change. Findings that are alike are numbered. */
class Fingerprints {
  private readonly counts = new Map<string, number>();
  private subject = '';

  of(finding: ReportedFinding, name: string): JsonObject {
    const { group, field, region } = finding;
    // An object's findings come together, so no more than those need to be remembered.
    const subject = `${region?.start.file ?? ''} ${name}`;
    if (subject !== this.subject) this.counts.clear();
    this.subject = subject;
    const hash = fingerprint(identityOf(finding), 16);
    const count = (this.counts.get(hash) ?? 0) + 1;
    this.counts.set(hash, count);
    return {
      primaryLocationLineHash: `${hash}:${count}`,
      'tallygate/v1': fingerprint([ruleId(finding), group ?? name, field ?? ''], 32),
    };
  }
}

function resultOf(finding: ReportedFinding, ruleIndex: number, fingerprints: Fingerprints): JsonObject {
  const { action, field, resource, region, baselineState } = finding;
  const fullyQualifiedName = resource
    ? `${resource.kind}/${objectKey(resource.namespace ?? '', resource.name)}`
    : '';
  const rendered = region?.rendered;
  return {
    ruleId: ruleId(finding),
    ruleIndex,
    level: LEVELS[action],
    message: { text: asPlainText(sentenceOf(finding)) },
    locations: [
      {
        physicalLocation: region ? inFile(region) : inCluster(finding),
        logicalLocations: resource && [{ name: resource.name, fullyQualifiedName, kind: 'resource' }],
      },
    ],
    relatedLocations: rendered && [{ physicalLocation: inFile(rendered), message: { text: 'As rendered' } }],
    partialFingerprints: fingerprints.of(finding, fullyQualifiedName),
    baselineState,
    properties: { action, field, resource: resource && { ...resource } },
  };
}

/** In the author's words, where there are any. */
function wordsFor(
  { policy, rule, action }: ReportedFinding,
  policies?: PolicySet,
): [description: string, help: string] {
  const found = policies?.policies.find(({ name }) => name === policy);
  if (!found) {
    const what = action === 'Deny' ? "can't be used as it is" : 'may not do what was meant';
    return [`A policy, exception or suite ${what}.`, 'The message names the field, and what to change.'];
  }
  const own = found.rules.find(({ name }) => name === rule);
  const written = [own?.spec.description, found.spec.description].map((text) => text?.trim()).filter(Boolean);
  const description = written.join('\n\n') || `Rule ${rule} of the GatePolicy ${policy}.`;
  const advice = `Change the object as the message says, or ask the owner of the GatePolicy ${policy} for a GateException. "tallygate check --explain" shows what the rule saw.`;
  return [description, [description, advice, own?.help].filter(Boolean).join('\n\n')];
}

function descriptorOf(finding: ReportedFinding, policies?: PolicySet): JsonObject {
  const { action, severity } = finding;
  const id = ruleId(finding);
  const [description, help] = wordsFor(finding, policies);
  return {
    id,
    shortDescription: { text: id },
    fullDescription: { text: truncate(asPlainText(description), LONGEST_DESCRIPTION) },
    help: { text: asPlainText(help) },
    defaultConfiguration: { level: LEVELS[action] },
    // The score counts only beside the tag.
    properties: severity && { severity, 'security-severity': SCORES[severity], tags: ['security'] },
  };
}

function invocationOf(notices: readonly Notice[]): JsonObject {
  return {
    executionSuccessful: notices.every(({ level }) => level !== 'error'),
    toolExecutionNotifications: notices.map(({ level, message, location }) => ({
      level,
      message: { text: asPlainText(message) },
      locations: location && [{ physicalLocation: inFile({ start: location, end: location }) }],
    })),
  };
}

/** A SARIF 2.1.0 log in pieces, one for each finding. The rules come last, so nothing else is held in memory. */
export async function* sarifPieces({ findings, notices, policies }: FindingsReport): AsyncGenerator<string> {
  const indexes = new Map<string, number>();
  const rules: JsonObject[] = [];
  const fingerprints = new Fingerprints();
  let separator = '';
  yield '{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{"results":[';
  for await (const finding of findings) {
    const id = ruleId(finding);
    const index = indexes.get(id) ?? rules.push(descriptorOf(finding, policies)) - 1;
    indexes.set(id, index);
    yield `${separator}\n${JSON.stringify(resultOf(finding, index, fingerprints))}`;
    separator = ',';
  }
  const tool = { driver: { name: 'tallygate', semanticVersion: TALLYGATE_VERSION, rules } };
  const rest = { columnKind: 'utf16CodeUnits', tool, invocations: [invocationOf(notices())] };
  yield `\n],${JSON.stringify(rest).slice(1)}]}\n`;
}
