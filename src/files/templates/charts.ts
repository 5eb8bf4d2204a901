import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { contentsOf } from './traces.js';

/** As deep as `clusters/production/apps/shop/chart`. */
const DEEPEST_CHART = 5;
const CHART_NAME = /^name: *["']?([^\s"'#]+)/m;

interface Chart {
  readonly name: string;
  readonly directory: string;
}

function entriesOf(directory: string) {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}

function* chartsUnder(directory: string, depth: number): Generator<Chart> {
  const entries = entriesOf(directory);
  if (entries.some((entry) => entry.name === 'Chart.yaml' && entry.isFile())) {
    const [, name = ''] = CHART_NAME.exec(contentsOf(join(directory, 'Chart.yaml'))) ?? [];
    yield { name, directory };
  }
  if (depth === DEEPEST_CHART) return;
  for (const entry of entries)
    if (entry.isDirectory() && !entry.name.startsWith('.') && entry.name !== 'node_modules')
      yield* chartsUnder(join(directory, entry.name), depth + 1);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The charts under the working directory. Helm names a template by its chart's name, which need not be its directory's. */
export class Charts {
  private all?: readonly Chart[];

  /** The file that a `# Source:` comment means, unless there is none or several. */
  fileOf(source: string): string | undefined {
    if (isFile(source)) return source;
    const [name, ...rest] = source.split('/');
    const [only, other] = (this.all ??= [...chartsUnder('.', 0)])
      .filter((chart) => chart.name === name)
      .map(({ directory }) => join(directory, ...rest))
      .filter(isFile);
    return other === undefined ? only : undefined;
  }
}
