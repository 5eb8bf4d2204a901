// Runs in the HTML report, inlined. It draws one page of rows at a time, and sets users' text only as text.

const PAGE_SIZE = 100;
const BARS = 10;
const ACTIONS = ['Deny', 'Warn', 'Audit', 'Error'];
const FACETS = ['policy', 'namespace', 'kind', 'action'] as const;
/** In the order that `RowEncoder` writes them. */
const COLUMNS = [
  'name',
  'policy',
  'rule',
  'action',
  'severity',
  'namespace',
  'kind',
  'field',
  'message',
] as const;

type Facet = (typeof FACETS)[number];
type Row = Record<(typeof COLUMNS)[number], string> & { haystack?: string };

interface RowBlock {
  readonly texts: string[];
  readonly rows: (string | number)[][];
}

interface Facts extends Record<'violations' | 'errors' | 'objects' | 'policies', number> {
  readonly time: string;
  readonly incomplete: string[];
  readonly skipped: string[];
  readonly rules: { readonly cells: string[]; readonly warning?: string }[];
}

const numeral = (count: number): string => count.toLocaleString('en');
const counted = (count: number, one: string, many = `${one}s`): string =>
  `${numeral(count)} ${count === 1 ? one : many}`;

function find(selector: string): HTMLElement {
  const found = document.querySelector<HTMLElement>(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

const control = (id: string) => find(`#${id}`) as HTMLInputElement | HTMLSelectElement | HTMLButtonElement;

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function readRows(): Row[] {
  const texts: string[] = [];
  const all: Row[] = [];
  for (const block of document.querySelectorAll('script.rows')) {
    const data = JSON.parse(block.textContent) as RowBlock;
    texts.push(...data.texts);
    for (const cells of data.rows) {
      const values = cells.map((cell) => (typeof cell === 'number' ? texts[cell] : cell));
      all.push(Object.fromEntries(COLUMNS.map((column, at) => [column, values[at]])) as Row);
    }
    block.remove();
  }
  return all;
}

const rows = readRows();
let shown = rows;
let first = 0;

/** The rows on show, by their value of a facet, the largest group first. */
function groupsBy(facet: Facet): [value: string, members: Row[]][] {
  const groups = new Map<string, Row[]>();
  for (const row of shown) {
    const members = groups.get(row[facet]);
    if (members) members.push(row);
    else groups.set(row[facet], [row]);
  }
  return [...groups].sort(([, left], [, right]) => right.length - left.length);
}

function barOf(facet: Facet, value: string, members: readonly Row[], longest: number): HTMLElement {
  const parts = ACTIONS.flatMap((action) => {
    const count = members.filter((row) => row.action === action).length;
    const part = element('span', { className: action, title: `${action}: ${numeral(count)}` });
    part.style.width = `${(100 * count) / longest}%`;
    return count > 0 ? [part] : [];
  });
  const isChosen = control(facet).value === value;
  const onclick = (): void => {
    control(facet).value = isChosen ? '' : value;
    filter();
  };
  return element(
    'button',
    { className: 'bar', title: value, ariaPressed: String(isChosen), onclick },
    element('span', {}, value),
    element('span', { className: 'track' }, ...parts),
    element('span', {}, numeral(members.length)),
  );
}

function drawChart(facet: Facet): void {
  const groups = groupsBy(facet);
  const longest = groups[0]?.[1].length ?? 0;
  const bars = groups.slice(0, BARS).map(([value, members]) => barOf(facet, value, members, longest));
  const rest = groups.length > BARS ? `and ${numeral(groups.length - BARS)} more` : '';
  find(`#${facet}-chart`).replaceChildren(...bars, element('small', {}, groups.length > 0 ? rest : 'None'));
}

function tableRowOf(row: Row): HTMLElement {
  const cell = (text: string, detail: string, className = ''): HTMLElement =>
    element('td', {}, element('div', { className }, text), element('small', {}, detail));
  return element(
    'tr',
    {},
    cell(row.action, row.severity, row.action),
    cell(row.policy, row.rule),
    cell(row.namespace, ''),
    cell(row.name, row.kind),
    cell(row.message, row.message.startsWith(row.field) ? '' : row.field),
  );
}

function drawPage(from: number): void {
  first = from;
  const page = shown.slice(first, first + PAGE_SIZE);
  find('#rows').replaceChildren(...page.map(tableRowOf));
  find('#position').textContent =
    page.length > 0
      ? `${numeral(first + 1)} to ${numeral(first + page.length)} of ${numeral(shown.length)}`
      : 'Nothing to show';
  control('previous').disabled = first === 0;
  control('next').disabled = first + PAGE_SIZE >= shown.length;
}

const haystackOf = ({ policy, rule, action, severity, kind, namespace, name, field, message }: Row): string =>
  `${policy}/${rule} ${action} ${severity} ${kind} ${namespace}/${name} ${field} ${message}`.toLowerCase();

function filter(): void {
  const words = control('search').value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = FACETS.map((facet) => ({ facet, value: control(facet).value })).filter(({ value }) => value);
  shown = rows.filter(
    (row) =>
      chosen.every(({ facet, value }) => row[facet] === value) &&
      words.every((word) => (row.haystack ??= haystackOf(row)).includes(word)),
  );
  drawChart('policy');
  drawChart('namespace');
  drawPage(0);
}

/** Idle rules come first, and open the table. */
function drawRules({ rules }: Facts): void {
  const idle = rules.filter(({ warning }) => warning);
  find('#rules').hidden = rules.length === 0;
  find('#rule-details').toggleAttribute('open', idle.length > 0);
  find('#rule-summary').append(
    `What ${counted(rules.length, 'rule')} matched`,
    element('span', { className: 'Warn' }, idle.length > 0 ? ` · ${numeral(idle.length)} idle` : ''),
  );
  for (const { cells, warning = '' } of [...idle, ...rules.filter((rule) => !rule.warning)]) {
    const row = [...cells, warning].map((text) => element('td', {}, text));
    find('#rule-rows').append(element('tr', { className: warning && 'Warn' }, ...row));
  }
}

function drawFacts(facts: Facts): void {
  drawRules(facts);
  find('#facts').textContent = [
    counted(facts.violations, 'violation'),
    ...(facts.errors > 0 ? [counted(facts.errors, 'rule error')] : []),
    counted(facts.objects, 'object'),
    counted(facts.policies, 'policy', 'policies'),
    `${facts.time.slice(0, 16).replace('T', ' ')} UTC`,
  ].join(' · ');
  for (const id of ['incomplete', 'skipped'] as const) {
    find(`#${id}`).hidden = facts[id].length === 0;
    for (const line of facts[id]) find(`#${id}`).append(element('p', {}, line));
  }
}

function connectControls(): void {
  for (const facet of FACETS) {
    const values = [...new Set(rows.map((row) => row[facet]))].sort();
    for (const value of values) control(facet).append(element('option', { value }, value));
    if (facet === 'action')
      find('#legend').append(...values.map((value) => element('span', { className: value }, value)));
    control(facet).onchange = filter;
  }
  control('search').oninput = filter;
  control('previous').onclick = () => drawPage(first - PAGE_SIZE);
  control('next').onclick = () => drawPage(first + PAGE_SIZE);
  control('clear').onclick = () => {
    for (const id of ['search', ...FACETS]) control(id).value = '';
    filter();
  };
}

drawFacts(JSON.parse(find('script.facts').textContent) as Facts);
connectControls();
filter();
