/** Runs in the report's page. It draws one page of rows at a time, and sets users' text only as text. */
export const SCRIPT = String.raw`
'use strict';
const PAGE_SIZE = 100;
const BARS = 10;
const ACTIONS = ['Deny', 'Warn', 'Audit', 'Error'];
const FACETS = ['policy', 'namespace', 'kind', 'action'];
const byId = (id) => document.getElementById(id);
const numeral = (count) => count.toLocaleString('en');
const counted = (count, one, many = one + 's') => numeral(count) + ' ' + (count === 1 ? one : many);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function readRows() {
  const [texts, all] = [[], []];
  for (const block of document.querySelectorAll('script.rows')) {
    const data = JSON.parse(block.textContent);
    texts.push(...data.texts);
    for (const cells of data.rows) {
      const [name, policy, rule, action, severity, namespace, kind, field, message] = cells.map((cell) =>
        typeof cell === 'number' ? texts[cell] : cell,
      );
      all.push({ name, policy, rule, action, severity, namespace, kind, field, message, haystack: '' });
    }
    block.remove();
  }
  return all;
}

const rows = readRows();
let shown = rows;
let first = 0;

function drawChart(facet) {
  const groups = new Map();
  for (const row of shown) {
    if (!groups.has(row[facet])) groups.set(row[facet], { total: 0, Deny: 0, Warn: 0, Audit: 0, Error: 0 });
    const counts = groups.get(row[facet]);
    counts.total++;
    counts[row.action]++;
  }
  const top = [...groups].sort(([, left], [, right]) => right.total - left.total).slice(0, BARS);
  const bars = top.map(([name, counts]) => {
    const parts = ACTIONS.filter((action) => counts[action] > 0).map((action) => {
      const part = element('span', { className: action, title: action + ': ' + numeral(counts[action]) });
      part.style.width = (100 * counts[action]) / top[0][1].total + '%';
      return part;
    });
    const isChosen = byId(facet).value === name;
    const onclick = () => {
      byId(facet).value = isChosen ? '' : name;
      filter();
    };
    return element(
      'button',
      { className: 'bar', title: name, ariaPressed: String(isChosen), onclick },
      element('span', {}, name),
      element('span', { className: 'track' }, ...parts),
      element('span', {}, numeral(counts.total)),
    );
  });
  const rest = groups.size > BARS ? 'and ' + numeral(groups.size - BARS) + ' more' : groups.size ? '' : 'None';
  byId(facet + '-chart').replaceChildren(...bars, element('small', {}, rest));
}

function drawPage(from) {
  first = from;
  const page = shown.slice(first, first + PAGE_SIZE);
  const cell = (text, detail, className = '') =>
    element('td', {}, element('div', { className }, text), element('small', {}, detail));
  byId('rows').replaceChildren(
    ...page.map((row) =>
      element(
        'tr',
        {},
        cell(row.action, row.severity, row.action),
        cell(row.policy, row.rule),
        cell(row.namespace, ''),
        cell(row.name, row.kind),
        cell(row.message, row.message.startsWith(row.field) ? '' : row.field),
      ),
    ),
  );
  byId('position').textContent = page.length
    ? numeral(first + 1) + ' to ' + numeral(first + page.length) + ' of ' + numeral(shown.length)
    : 'Nothing to show';
  byId('previous').disabled = first === 0;
  byId('next').disabled = first + PAGE_SIZE >= shown.length;
}

function haystackOf({ policy, rule, action, severity, kind, namespace, name, field, message }) {
  return [policy + '/' + rule, action, severity, kind, namespace + '/' + name, field, message].join(' ').toLowerCase();
}

function filter() {
  const words = byId('search').value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = FACETS.map((facet) => [facet, byId(facet).value]).filter(([, value]) => value);
  shown = rows.filter(
    (row) =>
      chosen.every(([facet, value]) => row[facet] === value) &&
      words.every((word) => (row.haystack ||= haystackOf(row)).includes(word)),
  );
  drawChart('policy');
  drawChart('namespace');
  drawPage(0);
}

const facts = JSON.parse(document.querySelector('script.facts').textContent);
byId('facts').textContent = [
  counted(facts.violations, 'violation'),
  ...(facts.errors ? [counted(facts.errors, 'rule error')] : []),
  counted(facts.objects, 'object'),
  counted(facts.policies, 'policy', 'policies'),
  facts.time.slice(0, 16).replace('T', ' ') + ' UTC',
].join(' · ');
for (const id of ['incomplete', 'skipped']) {
  byId(id).hidden = facts[id].length === 0;
  for (const line of facts[id]) byId(id).append(element('p', {}, line));
}
for (const facet of FACETS) {
  const values = [...new Set(rows.map((row) => row[facet]))].sort();
  for (const value of values) byId(facet).append(element('option', { value }, value));
  if (facet === 'action') byId('legend').append(...values.map((value) => element('span', { className: value }, value)));
  byId(facet).onchange = filter;
}
byId('search').oninput = filter;
byId('previous').onclick = () => drawPage(first - PAGE_SIZE);
byId('next').onclick = () => drawPage(first + PAGE_SIZE);
byId('clear').onclick = () => {
  for (const id of ['search', ...FACETS]) byId(id).value = '';
  filter();
};
filter();
`;
