// Runs cases from the Gatekeeper library through import and check.
// Usage: tsx test/conformance/gatekeeper-library.ts CASES.json, a list of {id, constraint, object, inventory, denied}.
import { readFileSync } from 'node:fs';
import { messageOf } from '../../src/util/errors.js';
import { importAndCheck } from '../support/gatekeeper.js';

async function disagreement({ constraint, object, inventory, denied }) {
  try {
    const { violations } = await importAndCheck(constraint, object, inventory);
    if (violations.length > 0 === denied) return undefined;
    return denied ? 'no violation was found' : violations.map(({ message }) => message).join('; ');
  } catch (error) {
    return messageOf(error);
  }
}

const [file] = process.argv.slice(2);
if (!file) {
  console.error('Give the path of a file of cases.');
  process.exit(2);
}
const cases = JSON.parse(readFileSync(file, 'utf8'));
let agreed = 0;
for (const one of cases) {
  const why = await disagreement(one);
  if (why === undefined) agreed++;
  else console.error(`${one.id}: ${why}`);
}
console.log(`${agreed} of ${cases.length} cases get Gatekeeper's verdict`);
process.exitCode = agreed > 0 && agreed === cases.length ? 0 : 1;
