// The tables of one run's locks and cache lines. The search, the sort and the open rows outlast the run.

const ROWS_AT_ONCE = 50;
const FEWEST_ROWS_TO_SEARCH = 10;

const nameColumn = (title) => ({ title, valueOf: (lock) => lock.name, kind: "text" });
const timeColumn = (title, valueOf) => ({ title, valueOf, show: duration });
const contendedShare = (lock) => over(lock.contentions, lock.acquisitions);

// Those that the results know nothing for are left out.
function lockColumns(run) {
  const hasPercentiles = run.locks.some((lock) => isKnown(lock.hold.p99));
  return [
    nameColumn(sourceOf(run) === "perf" ? "Lock or caller" : "Lock"),
    { title: "Kind", valueOf: (lock) => lock.kind, kind: "word" },
    { title: "Acquired", valueOf: (lock) => perTransaction(run, lock.acquisitions) },
    { title: "Contended", valueOf: contendedShare, show: percent },
    !isKnown(run.transactions) && { title: "Waits", valueOf: (lock) => lock.contentions },
    timeColumn("Held", (lock) => timePerTransaction(run, lock.hold.total)),
    timeColumn("Waited", (lock) => timePerTransaction(run, lock.wait.total)),
    hasPercentiles ? timeColumn("Hold p99", (lock) => inNanoseconds(run, lock.hold.p99))
      : timeColumn("Mean hold", (lock) => over(inNanoseconds(run, lock.hold.total), lock.acquisitions)),
    hasPercentiles ? timeColumn("Wait p99", (lock) => inNanoseconds(run, lock.wait.p99))
      : timeColumn("Mean wait", (lock) => over(inNanoseconds(run, lock.wait.total), lock.contentions)),
  ].filter((column) => column && run.locks.some((lock) => (column.valueOf(lock) ?? null) !== null));
}

function lineColumns(run) {
  return [
    nameColumn("Line"),
    { title: "Sharing", valueOf: (line) => (line.sharing === "false" ? "false: pad it" : "true"), kind: "word" },
    { title: "Accesses", valueOf: (line) => perTransaction(run, line.acquisitions) },
    { title: "Missed", valueOf: contendedShare, show: percent },
    timeColumn("Stalled", (line) => timePerTransaction(run, line.wait.total)),
  ];
}

// The row, and under it its details if it is open.
function lockRows(run, lock, columns, longestWait) {
  const isOpen = () => choices.getAll("open").includes(lock.name);
  const makeDetails = () => make("tr", { class: "detail" }, make("td", { colspan: columns.length + 1 }, lockDetails(run, lock)));
  const opener = make("button", { "aria-expanded": isOpen() }, lock.name);
  const toggle = () => {
    const others = choices.getAll("open").filter((name) => name !== lock.name);
    remember("open", isOpen() ? others : [...others, lock.name]);
    if (isOpen()) row.after(makeDetails());
    else row.nextSibling.remove();
    opener.setAttribute("aria-expanded", isOpen());
  };
  const contentOf = (column) => (column.kind ? column.valueOf(lock) ?? "–" : (column.show ?? figure)(column.valueOf(lock)));
  const row = make("tr", { class: "lock", click: toggle },
    columns.map((column, i) => (i === 0 ? cell("", column.kind, opener) : cell(column.title, column.kind, contentOf(column)))),
    cell("", "meter", meter(over(lock.wait.total, longestWait))));
  return isOpen() ? [row, makeDetails()] : [row];
}

function compareBy({ column, sign }) {
  return (a, b) => sign * (column.kind ? compareNames(column.valueOf(a) ?? "", column.valueOf(b) ?? "")
    : (column.valueOf(a) ?? -1) - (column.valueOf(b) ?? -1));
}

// It is kept as the column's title, after a plus or a minus.
function sortOrder(noun, columns) {
  const titled = (...titles) => columns.find((column) => titles.includes(column.title));
  const chosen = choices.get(`sort-${noun}`) ?? "";
  if (titled(chosen.slice(1))) return { column: titled(chosen.slice(1)), sign: chosen[0] === "+" ? 1 : -1 };
  return { column: titled("Waited", "Stalled") ?? titled("Waits") ?? columns[0], sign: -1 };
}

function sortingHeadings(noun, columns, redraw) {
  const sortBy = (column) => {
    const order = sortOrder(noun, columns);
    const rises = column === order.column ? order.sign < 0 : Boolean(column.kind);
    remember(`sort-${noun}`, (rises ? "+" : "-") + column.title);
    redraw();
  };
  return columns.map((column) => make("th", { class: column.kind ?? "", click: () => sortBy(column) }, make("button", {}, column.title)));
}

function searchBox(noun, redraw) {
  const input = () => {
    remember(`find-${noun}`, box.value);
    remember(`rows-${noun}`, []);
    redraw();
  };
  const label = `Find a ${noun}`;
  const box = make("input", { type: "search", autocomplete: "off", placeholder: label, "aria-label": label, value: choices.get(`find-${noun}`) ?? "", input });
  return box;
}

// Only the rows that are shown are built, so thousands of locks cost little.
function lockTable(run, noun, rows, columns) {
  const longestWait = largest(rows.map((lock) => lock.wait.total));
  const shown = () => Number(choices.get(`rows-${noun}`)) || ROWS_AT_ONCE;
  const body = make("tbody");
  const search = searchBox(noun, redraw);
  const headings = sortingHeadings(noun, columns, redraw);
  const nothing = make("p", { role: "status" });
  const more = make("button", { class: "more", click: showMore });

  // The focus goes to the first of the new rows, since the button may vanish.
  function showMore() {
    const first = shown();
    remember(`rows-${noun}`, 4 * first);
    redraw();
    body.querySelectorAll("tr.lock button")[first]?.focus();
  }

  function redraw() {
    const order = sortOrder(noun, columns);
    const wanted = search.value.trim().toLowerCase();
    const isExact = (lock) => lock.name.toLowerCase().split(" (")[0] === wanted;
    const found = rows.filter((lock) => lock.name.toLowerCase().includes(wanted)).sort((a, b) => isExact(b) - isExact(a) || compareBy(order)(a, b));
    const [most, open] = [shown(), choices.getAll("open")];
    const listed = found.filter((lock, i) => i < most || open.includes(lock.name));
    body.replaceChildren(...listed.flatMap((lock) => lockRows(run, lock, columns, longestWait)));
    nothing.textContent = found.length === 0 ? `No ${noun} here has “${search.value}” in its name.` : "";
    more.hidden = listed.length === found.length;
    more.textContent = `Show more of the ${figure(found.length)} ${noun}s`;
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[columns.indexOf(order.column)].setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
  }

  redraw();
  return [
    (rows.length > FEWEST_ROWS_TO_SEARCH || search.value) && make("div", { class: "controls" }, search),
    make("div", { class: "scroll" },
      make("table", { id: `${noun}s`, class: "sortable" }, make("thead", {}, make("tr", {}, headings, make("th", { class: "meter" }))), body)),
    nothing, more,
  ];
}
