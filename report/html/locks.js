// The table of one run's locks, and what a row opens into.

const ROWS_AT_ONCE = 50;
const MOST_DETAIL_ROWS = 30;

const perTransaction = (run, amount) => over(amount, run.transactions ?? 1);

function lockColumns(run) {
  return [
    { title: "Lock", valueOf: (lock) => lock.name, kind: "text" },
    { title: "Kind", valueOf: (lock) => lock.kind ?? "–", kind: "word" },
    { title: "Acquired", valueOf: (lock) => perTransaction(run, lock.acquisitions) },
    { title: "Contended", valueOf: (lock) => over(lock.contentions, lock.acquisitions), show: percent },
    { title: "Held", valueOf: (lock) => perTransaction(run, lock.hold.total) },
    { title: "Waited", valueOf: (lock) => perTransaction(run, lock.wait.total) },
    { title: "Hold p99", valueOf: (lock) => lock.hold.p99 },
    { title: "Wait p99", valueOf: (lock) => lock.wait.p99 },
  ];
}

function distribution(title, durations, fill) {
  if (durations.histogram?.length > 0) {
    const summary = `Median ${figure(durations.p50)}, 99% within ${figure(durations.p99)}, longest ${figure(durations.max)}.`;
    return section("h3", title, summary, histogramChart(durations.histogram, fill));
  }
  if (durations.histogram) return section("h3", title, "There were none.");
  const range = isKnown(durations.max) ? `From ${figure(durations.min)} to ${figure(durations.max)} steps. ` : "";
  return section("h3", title, `${range}These results have no histogram.`);
}

function detailTable(title, columns, rows) {
  if (!rows?.length) return null;
  const hint = rows.length > MOST_DETAIL_ROWS && `The first ${MOST_DETAIL_ROWS} of ${figure(rows.length)}.`;
  return section("h3", title, hint, table(columns, rows.slice(0, MOST_DETAIL_ROWS)));
}

function lockDetails(run, lock) {
  const name = (title) => [title, (row) => row.name, "text"];
  const counter = (title, key) => [title, (row) => figure(perTransaction(run, row[key]))];
  const inner = run.locks.flatMap((other) =>
    (other.nested_in ?? []).filter((outer) => outer.name === lock.name).map((outer) => ({ ...outer, name: other.name })));
  const share = (title) => [title, (row) => percent(row.share)];
  return make("div", {},
    lock.cautions && make("p", { class: "warning" }, `Theory may mislead here: ${lock.cautions.join(", ").replace("_", " ")}.`),
    make("div", { class: "pair" }, distribution("Holds", lock.hold, colour(0)), distribution("Waits", lock.wait, colour(1))),
    detailTable("Call sites", [name("Site"), counter("Acquired", "acquisitions"), counter("Contentions", "contentions"),
      counter("Held", "hold_total"), counter("Waited", "wait_total")], lock.sites),
    make("div", { class: "pair" },
      detailTable("Released by", [name("Routine"), counter("Releases", "releases")], lock.released_by),
      detailTable("Where its holder took it", [name("Site"), counter("Contentions", "contentions")], lock.blocked_by),
      detailTable("Nested in", [name("Outer lock"), share("Share of this lock's acquisitions")], lock.nested_in),
      detailTable("Encloses", [name("Inner lock"), share("Share of its acquisitions")], inner)));
}

function lockRow(run, lock, columns, longestWait) {
  const opener = make("button", { "aria-expanded": false }, lock.name);
  let details = null;
  const toggle = () => {
    details?.remove();
    details = details ? null
      : make("tr", { class: "detail" }, make("td", { colspan: columns.length + 1 }, lockDetails(run, lock)));
    if (details) row.after(details);
    opener.setAttribute("aria-expanded", details !== null);
  };
  const cell = (column) => (column.kind ? column.valueOf(lock) : (column.show ?? figure)(column.valueOf(lock)));
  const row = make("tr", { class: "lock", click: toggle },
    columns.map((column, i) => make("td", { class: column.kind ?? "" }, i === 0 ? opener : cell(column))),
    make("td", { class: "meter" }, meter(over(lock.wait.total, longestWait))));
  return row;
}

function compareBy(column, sign) {
  return (a, b) => sign * (column.kind ? column.valueOf(a).localeCompare(column.valueOf(b))
    : (column.valueOf(a) ?? -1) - (column.valueOf(b) ?? -1));
}

// Only the rows that are shown are built, so thousands of locks cost little.
function lockTable(run) {
  const columns = lockColumns(run);
  const longestWait = largest(run.locks.map((lock) => lock.wait.total));
  const view = { column: columns[5], sign: -1, shown: ROWS_AT_ONCE };
  const body = make("tbody");
  const search = make("input", { type: "search", placeholder: "Find a lock", "aria-label": "Find a lock", input: redraw });
  const more = make("button", { class: "more", click: () => { view.shown *= 4; redraw(); } });
  const sortBy = (column) => {
    view.sign = column === view.column ? -view.sign : column.kind ? 1 : -1;
    view.column = column;
    redraw();
  };
  const headings = columns.map((column) =>
    make("th", { class: column.kind ?? "", click: () => sortBy(column) }, make("button", {}, column.title)));

  function redraw() {
    const wanted = search.value.toLowerCase();
    const locks = run.locks.filter((lock) => lock.name.toLowerCase().includes(wanted)).sort(compareBy(view.column, view.sign));
    body.replaceChildren(...locks.slice(0, view.shown).map((lock) => lockRow(run, lock, columns, longestWait)));
    more.hidden = locks.length <= view.shown;
    more.textContent = `Show more of the ${figure(locks.length)} locks`;
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[columns.indexOf(view.column)].setAttribute("aria-sort", view.sign > 0 ? "ascending" : "descending");
  }

  redraw();
  const scroller = make("div", { class: "scroll" },
    make("table", { id: "locks" }, make("thead", {}, make("tr", {}, headings, make("th"))), body));
  new ResizeObserver(() => requestAnimationFrame(() =>
    scroller.style.setProperty("--table-width", `${scroller.clientWidth}px`))).observe(scroller);
  return make("div", {}, run.locks.length > 10 && make("div", { class: "controls" }, search), scroller, more);
}
