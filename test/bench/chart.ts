import { count, duration, type Series } from './measure.js';

const WIDTH = 760;
const HEIGHT = 400;
const PLOT = { left: 80, right: 610, top: 70, bottom: 340 };
const INK = '#1f2328';
const FAINT = '#59636e';
const GRID = '#e3e6ea';
const COLOURS = { OPA: '#c2570c', Tallygate: '#0b5fd1' };

const logScale = (least: number, most: number, from: number, to: number) => (value: number) =>
  Math.round(from + ((to - from) * Math.log(value / least)) / Math.log(most / least));

const text = (x: number, y: number, content: string, fill = FAINT, more = 'text-anchor="middle"') =>
  `<text x="${x}" y="${y}" fill="${fill}" ${more}>${content}</text>`;

/** Latency against the size of the project, both on log scales. A series without a colour is drawn as a floor. */
export function chartOf(series: Series) {
  const sizes = Object.keys(series.Tallygate).map(Number);
  const all = Object.values(series).flatMap((points) => Object.values(points));
  const lowest = Math.floor(Math.log10(Math.min(...all) / 1.5));
  const highest = Math.ceil(Math.log10(Math.max(...all)));
  const x = logScale(sizes[0] / 1.4, Math.max(...sizes) * 1.2, PLOT.left, PLOT.right);
  const y = logScale(10 ** lowest, 10 ** highest, PLOT.bottom, PLOT.top);

  const grid = Array.from({ length: highest - lowest + 1 }, (_, step) =>
    Number(`1e${lowest + step}`),
  ).flatMap((ms) => [
    `<path d="M${PLOT.left} ${y(ms)}H${PLOT.right}" stroke="${GRID}"/>`,
    text(PLOT.left - 8, y(ms) + 4, `${ms.toLocaleString('en-US')} ms`, FAINT, 'text-anchor="end"'),
  ]);

  const lines = Object.entries(series).flatMap(([name, medians]) => {
    const points = Object.entries(medians).map(([pods, ms]) => ({ left: x(Number(pods)), top: y(ms), ms }));
    const path = `M${points.map(({ left, top }) => `${left} ${top}`).join('L')}`;
    const last = points[points.length - 1];
    const colour = COLOURS[name];
    if (!colour) {
      return [
        `<path d="${path}" stroke="${FAINT}" stroke-dasharray="5 4"/>`,
        text(last.left, last.top + 18, `${name}, ${duration(last.ms)}`, FAINT, 'text-anchor="end"'),
      ];
    }
    return [
      `<path d="${path}" fill="none" stroke="${colour}" stroke-width="2.5"/>`,
      ...points.flatMap(({ left, top, ms }) => [
        `<circle cx="${left}" cy="${top}" r="4" fill="${colour}"/>`,
        text(left, top - 12, duration(ms), colour),
      ]),
      text(last.left + 14, last.top + 5, name, colour, 'font-size="15" font-weight="600"'),
    ];
  });

  const title = 'Median decision over HTTPS, six pod limits';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" width="${WIDTH}" font-family="Helvetica, Arial, sans-serif" font-size="13" role="img">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    text(20, 28, title, INK, 'font-size="17" font-weight="600"'),
    text(
      20,
      47,
      'An admitted pod, without the ledger. Both scales are logarithmic; lower is better.',
      FAINT,
      '',
    ),
    ...grid,
    ...sizes.map((pods) => text(x(pods), PLOT.bottom + 20, count(pods))),
    text((PLOT.left + PLOT.right) / 2, PLOT.bottom + 44, 'Pods in the project', INK),
    ...lines,
    '</svg>\n',
  ].join('\n');
}
