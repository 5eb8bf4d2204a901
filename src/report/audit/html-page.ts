export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --text: #1c2330; --muted: #5b6575; --line: #dfe3e9;
  --Deny: #c4372f; --Warn: #a56a00; --Audit: #2f6bc4; --Error: #8347b8;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #14171c; --card: #1d2128; --text: #e4e7ec; --muted: #9aa4b2; --line: #333a45;
    --Deny: #f0776f; --Warn: #e2ac48; --Audit: #72a7f5; --Error: #bd92e8;
  }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 24px; max-width: 1500px; background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; }
h1 { margin: 0; font-size: 22px; }
h2 { margin: 0 0 8px; font-size: 14px; }
p { margin: 4px 0; }
section { margin-top: 16px; padding: 16px; min-width: 0; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
button, input, select { padding: 5px 10px; font: inherit; color: inherit; background: var(--card); border: 1px solid var(--line); border-radius: 6px; }
button:enabled { cursor: pointer; }
button:disabled { opacity: 0.45; }
small, #facts, #position, th { color: var(--muted); }
.Deny { color: var(--Deny); } .Warn { color: var(--Warn); } .Audit { color: var(--Audit); } .Error { color: var(--Error); }
#incomplete { border-color: var(--Deny); }
#incomplete p, #skipped p, td { overflow-wrap: anywhere; }
#legend span { margin-right: 12px; }
#legend span::before { content: '■ '; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)); column-gap: 16px; }
.bar { display: grid; grid-template-columns: 34% 1fr 64px; gap: 8px; align-items: center; width: 100%; padding: 2px 4px; border: 0; text-align: left; }
.bar:hover, .bar[aria-pressed='true'] { background: var(--line); }
.bar > :first-child { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.bar > :last-child { text-align: right; font-variant-numeric: tabular-nums; }
.track { display: flex; height: 12px; }
.track span { min-width: 2px; background: currentColor; }
.controls { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin-bottom: 8px; }
.controls input { flex: 1 1 220px; }
.controls select { max-width: 200px; }
#position { margin-right: auto; }
.scroller { overflow-x: auto; }
table { width: 100%; min-width: 760px; border-collapse: collapse; table-layout: fixed; }
th, td { padding: 6px 8px; border-top: 1px solid var(--line); text-align: left; vertical-align: top; }
th:nth-child(1) { width: 80px; } th:nth-child(2) { width: 17%; } th:nth-child(3) { width: 13%; } th:nth-child(4) { width: 22%; }
summary { cursor: pointer; }
summary h2 { display: inline; }
#rules th { width: 110px; } #rules th:first-child, #rules th:last-child { width: auto; }
#rules .scroller { max-height: 24em; }
td small { display: block; }
td div { max-height: 9em; overflow-y: auto; }
`;

export const BODY = `<h1>Tallygate audit</h1>
<p id="facts">If this line stays, the file was cut short or scripts are off.</p>
<p id="legend"></p>
<section id="incomplete" hidden><h2 class="Deny">The audit is incomplete, so there may be more violations</h2></section>
<div class="charts">
  <section><h2>By policy</h2><div id="policy-chart"></div></section>
  <section><h2>By namespace</h2><div id="namespace-chart"></div></section>
</div>
<section id="rules" hidden>
  <details id="rule-details">
    <summary><h2 id="rule-summary"></h2></summary>
    <div class="scroller">
      <table>
        <thead><tr><th>Policy and rule</th><th>Matched</th><th>Excepted</th><th>In no group</th><th></th></tr></thead>
        <tbody id="rule-rows"></tbody>
      </table>
    </div>
  </details>
</section>
<section id="skipped" hidden><h2>Skipped rules</h2></section>
<section>
  <div class="controls">
    <input id="search" type="search" placeholder="Filter by words in any column" aria-label="Filter">
    <select id="policy" aria-label="Policy"><option value="">All policies</option></select>
    <select id="namespace" aria-label="Namespace"><option value="">All namespaces</option></select>
    <select id="kind" aria-label="Kind"><option value="">All kinds</option></select>
    <select id="action" aria-label="Action"><option value="">All actions</option></select>
    <button id="clear">Clear</button>
  </div>
  <div class="controls">
    <span id="position" role="status"></span>
    <button id="previous">Previous</button>
    <button id="next">Next</button>
  </div>
  <div class="scroller">
    <table>
      <thead><tr><th>Action</th><th>Policy and rule</th><th>Namespace</th><th>Object</th><th>Message</th></tr></thead>
      <tbody id="rows"></tbody>
    </table>
  </div>
</section>
`;
