import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Modules find package.json and the bundled policies from their own place, so they must go on seeing that. */
const keepModuleUrls = {
  name: 'keep-module-urls',
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.js$/ }, async ({ path }) => {
      const text = await readFile(path, 'utf8');
      return { contents: text.replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path))) };
    }),
};

/**
 * Joins the built command and its dependencies into a few files, and returns the one to run. Cluster tests start
 * replicas by the hundred, and Node takes half as long over these files as over the hundreds in `dist` and
 * `node_modules`. test/cli, and the tests of the image, the package and kubeconfigs, run `dist` as it is.
 */
export async function bundleCommand(rootDir, directory) {
  await build({
    entryPoints: [join(rootDir, 'dist/cli/main.js')],
    outdir: directory,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    keepNames: true,
    format: 'esm',
    platform: 'node',
    // For dependencies in CommonJS, which `require` Node's own modules.
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    plugins: [keepModuleUrls],
  });
  return join(directory, 'main.mjs');
}
