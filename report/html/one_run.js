// The sections that follow the menu of runs.

const MOST_SERIES = 6;

const EXPLANATIONS = {
  lock_stat: "Each row is a class of kernel locks, which may be many locks. A class that has readers is two rows: -W for its writers and -R for " +
    "its readers. Open a row for its call sites, which are the kernel routines that waited. Those of both halves are under -W.",
  perf: "perf sees only waits, so nothing is known of acquisitions or holds.",
  mutrace: "A mutex's number is mutrace's. Its own report says where each was first used.",
};

// The end of a run cuts an interval short, and what is left of it is mostly chance.
function fullIntervals(run) {
  const longest = largest(run.intervals.map((interval) => interval.elapsed));
  return run.intervals.filter((interval) => interval.elapsed >= longest / 2);
}

function intervalSection(run) {
  const intervals = fullIntervals(run);
  if (intervals.length < 2) return null;
  const startOf = (interval) => inNanoseconds(run, interval.start);
  const seriesOf = (name, index, valueOf) => ({
    name, colour: colour(index), shape: index,
    points: intervals.map((interval) => ({ x: startOf(interval), y: valueOf(interval), tip: `${name}, from ${duration(startOf(interval))}: ${figure(valueOf(interval))}` })),
  });
  const draw = (title, allSeries) => highestOf(allSeries) > 0 &&
    section("h3", title, null, lineChart(timeAxis(startOf(intervals.at(-1)), "Time"), linearAxis(highestOf(allSeries), title), allSeries));
  const waiters = run.locks.slice(0, MOST_SERIES).map((lock, i) =>
    seriesOf(lock.name, i, (interval) => over(findLock(interval, lock.name)?.wait_total ?? 0, interval.elapsed)));
  const rate = seriesOf(run.variant, 0, (interval) => over(interval.transactions, inNanoseconds(run, interval.elapsed) / 1e9));
  const charts = [!isWholeRun && draw("Transactions per second", [rate]), draw("Waiters, on average", waiters)].filter(Boolean);
  return charts.length > 0 && section("h2", "Over time", "Each interval of this run, without any that its end cut short.", make("div", { class: "pair" }, charts));
}

function basisOf(run) {
  if (!isKnown(run.transactions)) return "Counts and times are totals, summed over all CPUs.";
  return isWholeRun ? "Counts and times are for one whole run, summed over its threads." : "Counts and times are per transaction.";
}

function runContent(run) {
  const locks = run.locks.filter((lock) => !lock.sharing);
  const lines = run.locks.filter((lock) => lock.sharing);
  const cut = run.lockCount > run.locks.length &&
    ` These are the ${run.locks.length} most waited-for of ${figure(run.lockCount)}; the largest CPU count has them all.`;
  return make("div", {},
    Object.hasOwn(EXPLANATIONS, sourceOf(run)) && hint(EXPLANATIONS[sourceOf(run)]),
    locks.length === 0 ? make("p", {}, "This run has no locks.")
      : [hint(basisOf(run), " Choose a heading to sort, or a lock to open it.", cut), lockTable(run, "lock", locks, lockColumns(run))],
    lines.length > 0 && section("h2", "Cache lines",
      `Data that threads share. An access misses, and stalls, if another CPU had the line. Sharing is false if they use different bytes. ${basisOf(run)}`,
      lockTable(run, "line", lines, lineColumns(run))),
    intervalSection(run));
}

function runSection() {
  if (results.runs.length === 0) return null;
  const labelOf = (run) => [variants.length > 1 && run.variant, isKnown(run.cpus) && onCpus(run.cpus)].filter(Boolean).join(", ");
  const usual = variants[0].runs.length === 1 && results.source === "analysis" ? results.runs.at(-1) : variants[0].runs.at(-1);
  return section("h2", "Locks", null, withMenu({ key: "run", title: "Run", items: results.runs, labelOf, usual }, runContent));
}
