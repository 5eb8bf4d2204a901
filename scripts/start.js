// `npm start`: serves the bundled policies over the example inventory, and says how to get a denial out of it.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const extra = process.argv.slice(2);
const args = ['serve', '--policies', 'policies', '--inventory', 'examples/inventory.yaml', ...extra];
const server = spawn(process.execPath, ['dist/cli/main.js', ...args], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => server.kill(signal));
server.on('exit', (status) => (process.exitCode = status ?? 1));

for await (const line of createInterface({ input: server.stdout })) {
  console.log(line);
  if (!line.includes('"msg":"listening"')) continue;
  const { port, metricsPort, certDir } = JSON.parse(line);
  console.log(`
Tallygate is serving policies/ over examples/inventory.yaml. From this directory, ask it to admit one pod too many:

  curl --cacert ${certDir}/ca.crt -H 'Content-Type: application/json' --data @examples/denied-pod.json https://127.0.0.1:${port}/validate

Edits to those files take effect as you save them. Metrics are at http://127.0.0.1:${metricsPort}/metrics. Ctrl-C stops it.
`);
}
