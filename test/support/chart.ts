import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseAllDocuments } from 'yaml';
import { tool, type ToolName } from './plane/tools.js';

export const projectPath = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const CHART = projectPath('manifests/chart');
export const NAMESPACE = 'tallygate-system';

/** Runs Helm, with no cluster unless given one. It throws with Helm's message. */
export async function helm(
  args: string[],
  { input = '', kubeconfig = '/dev/null', program = 'helm' as ToolName } = {},
) {
  const path = await tool(program);
  const options = { maxBuffer: 2 ** 26, env: { ...process.env, KUBECONFIG: kubeconfig } };
  return new Promise<string>((resolve, reject) => {
    const child = execFile(path, args, options, (error, stdout, stderr) =>
      error ? reject(new Error(`helm ${args[0]}: ${stderr || error.message}`)) : resolve(stdout),
    );
    child.stdin?.on('error', () => undefined).end(input);
  });
}

const renderings = new Map<string, Promise<string>>();

export function renderChartText(values: object = {}, namespace = NAMESPACE) {
  const input = JSON.stringify(values);
  const key = `${namespace} ${input}`;
  const args = ['template', 'tallygate', CHART, `--namespace=${namespace}`, '--values=-'];
  const rendering = renderings.get(key) ?? helm(args, { input });
  renderings.set(key, rendering);
  return rendering;
}

export const parseObjects = (text: string) =>
  parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter(Boolean);

/** The chart's objects, in the order that Helm installs them. */
export const renderChart = async (values?: object, namespace?: string) =>
  parseObjects(await renderChartText(values, namespace));

export function findObject(objects, kind: string, name = 'tallygate') {
  const found = objects.find((object) => object.kind === kind && object.metadata.name === name);
  if (!found) throw new Error(`The chart has no ${kind} named ${name}.`);
  return found;
}
