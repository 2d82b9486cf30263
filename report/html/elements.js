"use strict";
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
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

const isKnown = Number.isFinite;
const over = (amount, divisor) => (isKnown(amount) && divisor > 0 ? amount / divisor : null);
const largest = (numbers) => numbers.filter(isKnown).reduce((a, b) => Math.max(a, b), 0);
const colour = (index) => `var(--c${index % 8})`;

function figure(number) {
  if (!isKnown(number)) return "–";
  const digits = Math.abs(number) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return number.toLocaleString("en", digits);
}

const brief = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const times = (ratio) => (isKnown(ratio) ? `${ratio < 0.1 ? figure(ratio) : ratio.toFixed(2)}×` : "–");

function percent(share) {
  if (!isKnown(share)) return "–";
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
}

function section(heading, title, hint, ...children) {
  return make("section", {}, make(heading, {}, title), hint && make("p", { class: "hint" }, hint), ...children);
}

// A column is a title, a function that gives a row's cell, and optionally a class.
function table(columns, rows) {
  const cells = (tag, content) => columns.map((column) => make(tag, { class: column[2] ?? "" }, content(column)));
  return make("div", { class: "scroll" }, make("table", {},
    make("thead", {}, make("tr", {}, cells("th", (column) => column[0]))),
    make("tbody", {}, rows.map((row) => make("tr", {}, cells("td", (column) => column[1](row)))))));
}

function meter(share, kind = "") {
  return make("i", { class: kind, style: `width: ${100 * Math.min(Math.max(share ?? 0, 0), 1)}%` });
}

// A menu that calls `choose` with an item. It is left out if there is only one.
function menu(title, items, labelOf, chosen, choose) {
  if (items.length < 2) return null;
  const select = make("select", { change: () => choose(items[select.selectedIndex]) },
    items.map((item) => make("option", {}, labelOf(item))));
  select.selectedIndex = items.indexOf(chosen);
  return make("label", {}, `${title} `, select);
}
