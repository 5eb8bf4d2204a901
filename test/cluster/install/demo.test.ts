import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { projectPath } from '../../support/chart.js';
import { eventually } from '../../support/eventually.js';
import { describeCluster } from '../../support/plane/cluster.js';

describeCluster('the demo', () => {
  test('plays its stories, stays up, and cleans up when it is stopped', async () => {
    const demo = spawn(process.execPath, ['--import', 'tsx', 'scripts/demo/main.ts'], {
      cwd: projectPath(''),
    });
    const exited = once(demo, 'exit');
    let output = '';
    for (const stream of [demo.stdout, demo.stderr]) stream.on('data', (chunk) => (output += chunk));
    try {
      await eventually(() => output.includes('export KUBECONFIG') || demo.exitCode !== null, {
        timeoutMs: 170_000,
      });
      expect(output).toContain('10 admitted, 190 denied');
      expect(output).toContain('"*.example.com" is already taken by an Ingress in another namespace');
      expect(output).toContain('lands on small-well');
      expect(output).toContain('all 3 of its pods are replaced');
      expect(output).toMatch(/tallygate +pod-maximums +pending +burst +10 +10 [^]*\(Forbidden\)/);
      expect(existsSync(/KUBECONFIG=(\S+)/.exec(output)[1])).toBe(true);
    } finally {
      demo.kill('SIGTERM');
      await exited;
    }
    expect(existsSync(/KUBECONFIG=(\S+)/.exec(output)[1])).toBe(false);
  });
});
