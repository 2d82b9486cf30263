// Building the page. Text only ever goes in through `append`, which never parses it.

const SVG_TAGS = new Set(["svg", "path", "line", "text", "circle", "rect", "title"]);

function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const COLOUR_COUNT = 8;
const colour = (index) => `var(--c${index % COLOUR_COUNT})`;
const hint = (...text) => make("p", { class: "hint" }, text);

function section(heading, title, explanation, ...children) {
  return make("section", {}, make(heading, {}, title), explanation && hint(explanation), ...children);
}

// A narrow window shows each cell under its own title, in place of columns.
const cell = (title, kind, content) => make("td", { class: kind ?? "", "data-title": title }, content);

// It takes the focus, so that the arrow keys can scroll it.
function scroller(label, content, kind = "") {
  return make("div", { class: `scroll ${kind}`, tabindex: 0, role: "region", "aria-label": label }, content);
}

const MOST_ROWS_UNFOLDED = 16;

// A column is a title, a function that gives a row's cell, and optionally a class. A false one is left out.
function table(label, allColumns, rows) {
  const columns = allColumns.filter(Boolean);
  const content = make("table", {},
    make("thead", {}, make("tr", {}, columns.map(([title, , kind]) => make("th", { class: kind ?? "" }, title)))),
    make("tbody", {}, rows.map((row) => make("tr", {}, columns.map(([title, contentOf, kind]) => cell(title, kind, contentOf(row)))))));
  const isLong = rows.length > MOST_ROWS_UNFOLDED;
  return [scroller(label, content, isLong ? "long" : ""), isLong && hint(`The table scrolls, and has ${figure(rows.length)} rows.`)];
}

function meter(share, kind = "") {
  return make("i", { class: kind, style: `width: ${100 * Math.min(Math.max(share ?? 0, 0), 1)}%` });
}

const shellWord = (word) => (/^[\w.=+/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// Text to be copied. It is selected when it gets the focus, and breaks only after a space or a dot.
function setting(text) {
  const focus = () => getSelection().selectAllChildren(code);
  const code = make("code", { tabindex: 0, focus }, text.split(/(?<=[ .])/).map((part) => make("span", {}, part)));
  return code;
}
