import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { helm } from '../../support/chart.js';
import { runTallygate, useDirectories } from '../../support/command.js';
import { describeCluster } from '../../support/plane/cluster.js';
import { imagesPolicy } from '../../support/reports/images.js';

describeCluster("the chart that 'helm create' writes", () => {
  const cwd = useDirectories()({
    'p.yaml': [imagesPolicy({ match: { podTemplates: true } })],
    'charts/.keep': '',
  });

  test('has each violation at the line of its template that writes the field', async () => {
    const chart = join(cwd, 'charts/shop');
    await helm(['create', chart]);
    const input = await helm(['template', chart]);
    const { stdout } = await runTallygate(['check', '-', '-p', 'p.yaml', '-o', 'json'], { cwd, input });
    const found = JSON.parse(stdout).violations.map(({ location: { file, line } }) => [
      file,
      readFileSync(join(cwd, file), 'utf8').split('\n')[line - 1].trim(),
    ]);
    expect(found).toEqual([
      [
        'charts/shop/templates/deployment.yaml',
        expect.stringMatching(/^image: "{{ .Values.image.repository/),
      ],
      ['charts/shop/templates/tests/test-connection.yaml', 'image: busybox'],
    ]);
  });
});
