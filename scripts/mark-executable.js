// tsc writes plain files, and `npx tallygate` in a checkout runs this one directly.
import { chmodSync } from 'node:fs';

chmodSync('dist/cli/main.js', 0o755);
