// Runs templates through `opa` and through an import, on the same requests and inventories.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { convertDocuments } from '../../../../src/convert/import/driver.js';
import { compilingImporter } from '../../../../src/convert/import/gatekeeper/importer.js';
import { parseDocuments } from '../../../../src/files/documents.js';
import { kindOf } from '../../../../src/k8s/kinds.js';
import { loadGate } from '../../../../src/offline/gate.js';
import { withValueAt } from '../../../../src/util/json.js';
import { toYaml } from '../../../../src/util/yaml-output.js';
import { regoConstraint } from '../../../support/gatekeeper.js';
import { tool } from '../../../support/plane/tools.js';

/** Gatekeeper's `input.review`. */
function reviewOf({ object, oldObject, ...rest }) {
  const { name, namespace } = object.metadata ?? {};
  const [operation, userInfo] = [oldObject ? 'UPDATE' : 'CREATE', { username: 'ada', groups: [] }];
  return {
    kind: kindOf(object),
    name,
    namespace,
    operation,
    userInfo,
    dryRun: false,
    object,
    oldObject: oldObject ?? null,
    ...rest,
  };
}

/** Gatekeeper shows the object that is deleted as `object` too, and the API server doesn't. */
const asSent = (review) => (review.operation === 'DELETE' ? { ...review, object: null } : review);

/** Gatekeeper's `data.inventory`. */
const treeOf = (objects) =>
  objects.reduce((tree, object) => {
    const { name, namespace } = object.metadata;
    return withValueAt(
      tree,
      [...(namespace ? ['namespace', namespace] : ['cluster']), object.apiVersion, object.kind, name],
      object,
    );
  }, {});

/** OPA has template strings only where it reads nothing but v1. */
const dialectOf = (templates) => (templates.every(({ isV1 }) => isV1) ? [] : ['--v0-compatible']);

async function opa(args, files) {
  const cwd = mkdtempSync(join(tmpdir(), 'tallygate-opa-'));
  try {
    for (const [name, text] of Object.entries<string>(files)) writeFileSync(join(cwd, name), text);
    const run = promisify(execFile)(await tool('opa'), [...args, '-f', 'json'], {
      cwd,
      maxBuffer: 2 ** 28,
    });
    const { stdout, stderr } = await run.catch((error) => error);
    return JSON.parse(stdout || stderr || '{}');
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const filesOf = (templates) =>
  Object.fromEntries(
    templates.flatMap(({ rego, libs = [] }, at) => [
      [`t${at}.rego`, rego.replace(/^\s*package .*/m, `package t${at}`)],
      ...libs.map((lib) => [`${/package (\S+)/.exec(lib)[1]}.rego`, lib]),
    ]),
  );

/** Those that OPA compiles. It reports the errors of one stage at a time. */
export async function acceptedByOpa(templates) {
  const { errors = [] } = await opa(
    ['check', '.', '--max-errors=-1', ...dialectOf(templates)],
    filesOf(templates),
  );
  const refused = new Set(errors.map(({ location }) => location.file));
  return refused.size === 0
    ? templates
    : acceptedByOpa(templates.filter((_, at) => !refused.has(`t${at}.rego`)));
}

/** The messages, by world, request and template. */
async function opaMessages(templates, worlds) {
  const cases = worlds.map(({ inventory = [], requests }) => ({
    inventory: treeOf(inventory),
    reviews: requests.map(reviewOf),
  }));
  const each = templates.map(
    ({ parameters = {} }, at) =>
      `{r.msg | data.t${at}.violation[r] with input as {"review": review, "parameters": ${JSON.stringify(parameters)}} with data.inventory as world.inventory}`,
  );
  const main = `package main\nresults := [ofWorld | world := data.worlds[_]; ofWorld := [ofReview | review := world.reviews[_]; ofReview := [${each.join(',\n')}]]]`;
  const files = { ...filesOf(templates), 'main.rego': main, 'data.json': JSON.stringify({ worlds: cases }) };
  const { result, errors } = await opa(
    ['eval', '-d', '.', 'data.main.results', ...dialectOf(templates)],
    files,
  );
  if (!result) throw new Error(JSON.stringify(errors));
  return result[0].expressions[0].value;
}

export function importedTemplate(template, name = 'example') {
  const { policies, failures, notes } = convertDocuments(
    compilingImporter,
    parseDocuments(toYaml(regoConstraint(template, name)), 'template.yaml'),
  );
  if (failures.length > 0) throw new Error(`${failures.join('\n')}\n${template.rego}`);
  return { policy: policies[0], notes };
}

/**
 * A world is an `inventory` and `requests` that are each judged against it. Gives the first difference of each
 * template, and the Rego of those that OPA never denies or never admits.
 */
export async function besideOpa(templates, worlds) {
  const asked = opaMessages(templates, worlds);
  const policies = templates.map((template, at) => importedTemplate(template, `t${at}`).policy);
  const expected = await asked;
  const differences = new Map();
  const verdicts = templates.map(() => new Set());
  for (const [worldAt, { inventory = [], requests }] of worlds.entries()) {
    const gate = await loadGate({ policies, inventory });
    for (const [requestAt, request] of requests.entries()) {
      const review = {
        apiVersion: 'admission.k8s.io/v1',
        kind: 'AdmissionReview',
        request: asSent(reviewOf(request)),
      };
      const { violations, errors } = await gate.check(review);
      templates.forEach(({ rego, kinds, namesOneHolder, hasOwnMessage }, at) => {
        const isMatched =
          kinds.length === 0 || kinds.some((kind) => kind.split('/').at(-1) === request.object.kind);
        const messagesIn = (list) =>
          [...new Set(list.filter(({ policy }) => policy === `t${at}`).map(({ message }) => message))].sort();
        const [theirs, ours] = [
          isMatched ? expected[worldAt][requestAt][at].map((text) => text.trimEnd()).sort() : [],
          messagesIn(violations),
        ];
        if (isMatched) verdicts[at].add(theirs.length > 0);
        const isSame =
          namesOneHolder || hasOwnMessage
            ? ours.length > 0 === theirs.length > 0 &&
              (hasOwnMessage || ours.every((text) => theirs.includes(text)))
            : ours.join('\n') === theirs.join('\n');
        if ((!isSame || messagesIn(errors).length > 0) && !differences.has(at))
          differences.set(
            at,
            [
              rego,
              JSON.stringify({ theirs, ours, errors: messagesIn(errors), request, worldAt }),
              toYaml([policies[at]]),
            ].join('\n'),
          );
      });
    }
  }
  const oneSided = templates.filter((_, at) => verdicts[at].size < 2).map(({ rego }) => rego);
  return { differences: [...differences.values()], oneSided };
}
