import { createHash } from 'node:crypto';
import { transformSync, version } from 'esbuild';

const OPTIONS = { loader: 'ts', format: 'esm', target: 'es2023', sourcemap: 'inline', sourcesContent: false };

/** Only strips types: `tsc` checks the source, and tests need no annotations. */
export default {
  getCacheKey: (source, path) =>
    createHash('sha256')
      .update(JSON.stringify([version, OPTIONS, path, source]))
      .digest('hex'),
  process: (source, path) => ({ code: transformSync(source, { ...OPTIONS, sourcefile: path }).code }),
};
