// The page's sections, in order. One that has nothing to show gives null.

const MOST_SERIES = 6;

const readData = (id) => JSON.parse(document.getElementById(id).textContent);
const results = readData("results");
readData("lock-counts").forEach((count, i) => { results.runs[i].lockCount = count; });

const variants = [...new Set(results.runs.map((run) => run.variant))].map((name, i) => {
  const runs = results.runs.filter((run) => run.variant === name);
  return { name, runs, colour: colour(i), dashes: (runs[0].source ?? results.source) === "analysis" ? "6 3" : null };
});
const cpuCounts = [...new Set(results.runs.map((run) => run.cpus).filter(isKnown))].sort((a, b) => a - b);
const onCpus = (count) => `${figure(count)} CPU${count === 1 ? "" : "s"}`;

function cpuAxis() {
  const isSparse = cpuCounts.at(-1) >= 64 * cpuCounts[0] && cpuCounts.length < cpuCounts.at(-1) / 8;
  if (isSparse) return doublingAxis(cpuCounts[0], cpuCounts.at(-1), "CPUs");
  const step = 2 ** Math.max(Math.ceil(Math.log2(cpuCounts.at(-1) / 8)), 0);
  const ticks = Array.from({ length: Math.floor(cpuCounts.at(-1) / step) + 1 }, (_, i) => i * step);
  return { title: "CPUs", label: figure, ticks, share: (cpus) => cpus / cpuCounts.at(-1) };
}

function seriesByVariant(pointOf) {
  return variants
    .map((variant) => ({ ...variant, points: variant.runs.map(pointOf).filter((point) => isKnown(point.x) && isKnown(point.y)) }))
    .filter((series) => series.points.length > 0);
}

const highestOf = (allSeries) => largest(allSeries.flatMap((series) => series.points.map((point) => point.y + (point.margin ?? 0))));

function scalingSection() {
  const allSeries = seriesByVariant((run) => ({
    x: run.cpus, y: run.speedup, margin: run.speedup * (over(run.throughput_ci95, run.throughput) ?? 0),
    tip: `${run.variant}, ${onCpus(run.cpus)}: ${times(run.speedup)}, ${figure(run.throughput)} ± ${figure(run.throughput_ci95)} a second`,
  }));
  if (cpuCounts.length < 2 || allSeries.length === 0) return null;
  const yAxis = linearAxis(1.1 * highestOf(allSeries), "Speed-up");
  const first = results.runs[0].cpus ?? 1;
  const last = Math.min(cpuCounts.at(-1), yAxis.ticks.at(-1) * first);
  const points = Array.from({ length: 41 }, (_, i) => first * (last / first) ** (i / 40)).map((x) => ({ x, y: x / first }));
  const ideal = { name: "linear", colour: "var(--faint)", dashes: "2 4", points };
  return section("h2", results.confidence === "low" ? "Speed-up, as an upper bound" : "Speed-up", `Over ${results.runs[0].variant} on ${onCpus(first)}. Bands are 95% intervals.`,
    lineChart(cpuAxis(), yAxis, [...allSeries, ideal]));
}

// A section whose content follows a menu.
function withMenu(title, items, labelOf, chosen, contentOf) {
  const holder = make("div", {}, contentOf(chosen));
  const control = menu(title, items, labelOf, chosen, (item) => holder.replaceChildren(contentOf(item)));
  return { holder, control: control && make("div", { class: "controls" }, control) };
}

const fullest = (items) => items.reduce((best, item) => (item.runs.length > best.runs.length ? item : best));

function timeSection() {
  const timed = variants.filter((variant) => variant.runs.every((run) => isKnown(run.cpu_time.work)));
  if (timed.length === 0) return null;
  const parts = [["work", colour(2)], ["spin", colour(1)], ["overhead", colour(3)], ["idle", "var(--idle)"]]
    .map(([name, fill]) => ({ name, colour: fill, shareOf: (run) => over(run.cpu_time[name], run.elapsed * run.cpus) }));
  const { holder, control } = withMenu("Variant", timed, (variant) => variant.name, fullest(timed),
    (variant) => stackedChart(variant.runs, (run) => figure(run.cpus), parts, "CPUs"));
  return section("h2", "Where CPU time goes", "Shares of all the CPUs' time.", holder, control);
}

function adviceSection() {
  if (!results.advice) return null;
  const best = largest(results.advice.map((advice) => advice.gain));
  const shellWord = (word) => (/^[\w.=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return section("h2", "What to change", "Gains in throughput, with the same random numbers. Removal bounds what a change of locking can gain; shorter holds also take work away.",
    results.runs.length > 1 && make("p", {}, results.conclusion),
    results.advice.length > 0 && table([
      ["Lock", (advice) => advice.lock, "text"],
      ["Change", (advice) => (advice.upper_bound ? "remove" : advice.change), "word"],
      ["Gain", (advice) => times(advice.gain)],
      ["±", (advice) => advice.gain_ci95?.toFixed(2) ?? "–"],
      ["", (advice) => meter(over(advice.gain, best), advice.upper_bound ? "bound" : ""), "meter"],
      ["Assumes", (advice) => advice.assumes, "text"],
      ["To try it", (advice) => advice.set && make("code", {}, `--set ${shellWord(advice.set)}`), "word"],
    ], results.advice));
}

function explanationSection() {
  if (!results.explanation?.length) return null;
  return section("h2", "Why simulation and theory differ", "Steps waited per transaction. Theory has each run's own counts and holds.", table([
    ["Lock", (row) => !row.cause && row.lock, "text"],
    ["Experiment", (row) => (row.cause ? `without ${row.cause}` : `as it is (${row.model} holds)`), "word"],
    ["Simulated", (row) => figure(row.simulated)],
    ["Theory", (row) => figure(row.theory)],
    ["Gap explained", (row) => row.cause && percent(row.share)],
    ["", (row) => meter(row.share), "meter"],
  ], results.explanation));
}

const findLock = (run, name) => run.locks.find((lock) => lock.name === name);

function sideBySide(name) {
  const waitOf = (run) => over(findLock(run, name)?.wait.total, run.transactions);
  const allSeries = seriesByVariant((run) => ({ x: run.cpus, y: waitOf(run), tip: `${run.variant}, ${onCpus(run.cpus)}: ${figure(waitOf(run))}` }));
  const sharers = (count) => results.runs.filter((run) => run.cpus === count).length;
  const common = cpuCounts.reduce((best, count) => (sharers(count) >= sharers(best) || (best === 1 && sharers(count) > 1) ? count : best), cpuCounts[0]);
  const rows = variants.map((variant) => variant.runs.find((run) => run.cpus === common) ?? variant.runs.at(-1))
    .map((run) => ({ run, lock: findLock(run, name) }));
  const counter = (title, amountOf) => [title, ({ run, lock }) => figure(lock && perTransaction(run, amountOf(lock)))];
  return make("div", {},
    cpuCounts.length > 1 && allSeries.length > 0 &&
      section("h3", "Steps waited per transaction", null, lineChart(cpuAxis(), linearAxis(highestOf(allSeries), "Steps waited"), allSeries)),
    table([
      ["Results", ({ run }) => run.variant, "text"], ["Source", ({ run }) => run.source ?? results.source, "word"],
      ["CPUs", ({ run }) => figure(run.cpus)], ["Transactions/s", ({ run }) => figure(run.throughput)],
      counter("Acquired", (lock) => lock.acquisitions), counter("Contentions", (lock) => lock.contentions),
      counter("Held", (lock) => lock.hold.total), counter("Waited", (lock) => lock.wait.total),
      ["Wait ratio", ({ run, lock }) => times(lock?.ratios?.wait_total ?? over(waitOf(run), waitOf(rows[0].run)))],
    ], rows));
}

function togetherSection() {
  const names = [...new Set(variants.flatMap((variant) => variant.runs.at(-1).locks.slice(0, 100).map((lock) => lock.name)))];
  if (variants.length < 2 || names.length === 0 || results.explanation) return null;
  const { holder, control } = withMenu("Lock", names, (name) => name, fullest(variants).runs.at(-1).locks[0]?.name ?? names[0], sideBySide);
  return section("h2", "Side by side", `One lock in each set of results.${variants.some((variant) => variant.dashes) ? " Theory is dashed." : ""}`, control, holder);
}

function intervalSection(run) {
  if (run.intervals.length < 2) return null;
  const milliseconds = (interval) => (interval.start * run.step_ns) / 1e6;
  const seriesOf = (name, index, valueOf) => ({
    name, colour: colour(index),
    points: run.intervals.map((interval) => ({ x: milliseconds(interval), y: valueOf(interval), tip: `${name}: ${figure(valueOf(interval))}` }))
      .filter((point) => isKnown(point.y)),
  });
  const draw = (title, allSeries) => allSeries.some((series) => series.points.length > 0) && section("h3", title, null,
    lineChart(linearAxis(milliseconds(run.intervals.at(-1)), "Milliseconds"), linearAxis(highestOf(allSeries), title), allSeries));
  const waiters = run.locks.slice(0, MOST_SERIES).map((lock, i) =>
    seriesOf(lock.name, i, (interval) => over(findLock(interval, lock.name)?.wait_total ?? 0, interval.elapsed)));
  const rate = seriesOf(run.variant, 0, (interval) => over(interval.transactions, (interval.elapsed * run.step_ns) / 1e9));
  return section("h2", "Over time", "Each interval of this run.",
    make("div", { class: "pair" }, draw("Transactions per second", [rate]), draw("Waiters, on average", waiters)));
}

function runContent(run) {
  const basis = isKnown(run.transactions) ? "Per transaction" : "Totals";
  const cut = run.lockCount > run.locks.length
    ? ` These are the ${run.locks.length} most waited-for of ${figure(run.lockCount)}; the largest CPU count has them all.` : "";
  return make("div", {},
    make("p", { class: "hint" }, `${basis}, with times in steps of ${run.step_ns} ns. Choose a heading to sort, or a lock to open it.${cut}`),
    run.locks.length > 0 ? lockTable(run) : make("p", {}, "This run has no locks."), intervalSection(run));
}

function lockSection() {
  if (results.runs.length === 0) return null;
  const label = (run) => [variants.length > 1 && run.variant, isKnown(run.cpus) && onCpus(run.cpus)].filter(Boolean).join(", ");
  const chosen = variants[0].runs.length === 1 && results.source === "analysis" ? results.runs.at(-1) : variants[0].runs.at(-1);
  const { holder, control } = withMenu("Run", results.runs, label, chosen, runContent);
  return section("h2", "Locks", null, control, holder);
}

function footer() {
  const machine = results.machine && `Machine: ${results.machine}${results.machine_changed ? ", with changes" : ""}. Seed ${results.seed}. `;
  return make("footer", {},
    results.notes.filter((note) => !results.warnings.includes(note)).map((note) => make("p", {}, note)),
    make("p", {}, machine, `Made by smpsim ${results.smpsim_version}.`));
}

const overview = make("div", { class: "pair" }, scalingSection(), timeSection());
const findings = [adviceSection(), explanationSection()];
document.querySelector("main").append(make("div", {},
  results.warnings.map((warning) => make("p", { class: "warning" }, warning)),
  cpuCounts.length > 1 ? [overview, findings] : findings, togetherSection(), lockSection(),
  cpuCounts.length <= 1 && overview, footer()));
