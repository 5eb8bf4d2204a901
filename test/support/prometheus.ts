import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './eventually.js';
import { startDaemon } from './plane/daemon.js';
import { reservePort } from './plane/ports.js';
import { tool } from './plane/tools.js';

/** A real Prometheus on loopback, with its configuration, log and data in `directory`. */
export async function startPrometheus(directory: string, configuration: object) {
  const { port, release } = await reservePort();
  const file = join(directory, 'prometheus.json');
  writeFileSync(file, JSON.stringify(configuration));
  const args = [
    `--config.file=${file}`,
    `--storage.tsdb.path=${join(directory, 'prometheus')}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ];
  const daemon = startDaemon(await tool('prometheus'), args, join(directory, 'prometheus.log'));

  async function get(path: string, parameters = {}) {
    daemon.assertRunning();
    const response = await fetch(
      `http://127.0.0.1:${port}/api/v1/${path}?${new URLSearchParams(parameters)}`,
    );
    const { data, error } = await response.json();
    if (error) throw new Error(`${JSON.stringify(parameters)}: ${error}`);
    return data;
  }
  const query = async (expr: string) => (await get('query', { query: expr })).result;

  await eventually(() => query('up'), { what: 'Prometheus' });
  return {
    get,
    query,
    async stop() {
      await daemon.stop();
      release();
    },
  };
}

export type Prometheus = Awaited<ReturnType<typeof startPrometheus>>;
