// What a lock's row opens into.

const MOST_DETAIL_ROWS = 30;

const perTransaction = (run, amount) => over(amount, run.transactions ?? 1);
const timePerTransaction = (run, steps) => perTransaction(run, inNanoseconds(run, steps));

function distribution(run, title, durations, fill) {
  const time = (key) => duration(inNanoseconds(run, durations[key]));
  if (durations.histogram?.length > 0)
    return section("h3", title, `Median ${time("p50")}, 99% within ${time("p99")}, longest ${time("max")}.`,
      histogramChart(durations.histogram.map(([bound, count]) => [inNanoseconds(run, bound), count]), fill));
  if (durations.histogram) return section("h3", title, "There were none.");
  const ends = [isKnown(durations.min) && `shortest ${time("min")}`, isKnown(durations.max) && `longest ${time("max")}`].filter(Boolean);
  return section("h3", title, ends.length > 0 ? `${capitalised(ends.join(", "))}. These results have no histogram.` : "These were not measured.");
}

function detailTable(title, columns, rows) {
  if (!rows?.length) return null;
  const cut = rows.length > MOST_DETAIL_ROWS && `The first ${MOST_DETAIL_ROWS} of ${figure(rows.length)}.`;
  return section("h3", title, cut, table(title, columns, rows.slice(0, MOST_DETAIL_ROWS)));
}

function siteTable(run, lock) {
  const writers = sourceOf(run) === "lock_stat" && lock.name.endsWith("-R") && findLock(run, `${lock.name.slice(0, -1)}W`);
  if (writers && lock.sites.length === 0) return hint(`The call sites of readers and writers alike are under ${writers.name}.`);
  const column = (title, key, show) => lock.sites.some((site) => isKnown(site[key])) && [title, (site) => show(site[key])];
  const count = (amount) => figure(perTransaction(run, amount));
  const time = (steps) => duration(timePerTransaction(run, steps));
  return detailTable("Call sites", [
    ["Site", (site) => site.name, "text"],
    column(lock.sharing ? "Accesses" : "Acquired", "acquisitions", count), column(lock.sharing ? "Misses" : "Contentions", "contentions", count),
    !lock.sharing && column("Held", "hold_total", time), column(lock.sharing ? "Stalled" : "Waited", "wait_total", time),
  ], lock.sites);
}

function lockDetails(run, lock) {
  const name = (title) => [title, (row) => row.name, "text"];
  const counter = (title, key) => [title, (row) => figure(perTransaction(run, row[key]))];
  const share = (title) => [title, (row) => percent(row.share)];
  const inner = run.locks.flatMap((other) =>
    (other.nested_in ?? []).filter((outer) => outer.name === lock.name).map((outer) => ({ ...outer, name: other.name })));
  return make("div", {},
    lock.cautions && make("p", { class: "warning" }, `Theory may mislead here: ${lock.cautions.join(", ").replaceAll("_", " ")}.`),
    make("div", { class: "pair" },
      !lock.sharing && distribution(run, "Holds", lock.hold, colour(0)), distribution(run, lock.sharing ? "Stalls" : "Waits", lock.wait, colour(1))),
    siteTable(run, lock),
    make("div", { class: "pair" },
      detailTable("Released by", [name("Routine"), counter("Releases", "releases")], lock.released_by),
      detailTable("Where its holder took it", [name("Site"), counter("Contentions", "contentions")], lock.blocked_by),
      detailTable("Nested in", [name("Outer lock"), share("Share of this one's uses")], lock.nested_in),
      detailTable("Encloses", [name("Inner lock"), share("Share of its uses")], inner)));
}
