// Throughput by CPU count, and where the rest of the time goes.

const CPU_TIME_PARTS = [["work", colour(2)], ["spin", colour(1)], ["overhead", colour(3)], ["idle", "var(--idle)"]]
  .map(([name, fill]) => ({ name, colour: fill, shareOf: (run) => over(run.cpu_time[name], run.elapsed * run.cpus) }));

const speedupTitle = hasFailed ? "Speed-up of the part that ran" : results.confidence === "low" ? "Speed-up, with low confidence" : "Speed-up";

// The speed-up at which the first variant's traffic would fill the memory all the time.
function memoryCeiling(yAxis) {
  const ceilingOf = (run) => over(run.speedup * run.memory_bandwidth, run.memory_traffic + (run.memory_written ?? 0));
  const points = variants[0].runs.map((run) => ({ x: run.cpus, y: ceilingOf(run) > 0 && ceilingOf(run) <= yAxis.ticks.at(-1) ? ceilingOf(run) : null }));
  return points.some((point) => isKnown(point.y)) && { name: "memory's ceiling", colour: "var(--warning)", dashes: "6 3", points };
}

function highestWithCeiling(allSeries) {
  const run = variants[0].runs.at(-1);
  const share = over(run.memory_traffic + (run.memory_written ?? 0), run.memory_bandwidth);
  return Math.max(highestOf(allSeries), share > 0.4 ? run.speedup / share : 0);
}

function speedupSection() {
  const allSeries = seriesByVariant((run) => ({
    x: run.cpus, y: run.speedup, margin: run.speedup * (over(run.throughput_ci95, run.throughput) ?? 0),
    tip: `${run.variant}, ${onCpus(run.cpus)}: ${times(run.speedup)}`,
  }));
  if (cpuCounts.length < 2 || allSeries.length === 0) return null;
  const yAxis = linearAxis(1.1 * highestWithCeiling(allSeries), "Speed-up");
  const first = results.runs[0].cpus ?? 1;
  const last = Math.min(cpuCounts.at(-1), yAxis.ticks.at(-1) * first);
  const ideal = { name: "linear", colour: "var(--faint)", dashes: "2 4", points: [first, last].map((x) => ({ x, y: x / first })) };
  const guides = [last > first && ideal, memoryCeiling(yAxis)].filter(Boolean);
  return section("h2", speedupTitle, `Over ${results.runs[0].variant} on ${onCpus(first)}. Bands are 95% intervals.`,
    lineChart(cpuAxis(), yAxis, [...allSeries, ...guides]));
}

function timeSection({ runs }) {
  return runs.length > 1 && runs.every((run) => isKnown(run.cpu_time.work)) &&
    section("h2", "Where CPU time goes", "Shares of all the CPUs' time. Overhead is cache lines and the kernel.",
      stackedChart(runs, (run) => figure(run.cpus), CPU_TIME_PARTS, "CPUs"));
}

function throughputTable({ runs }) {
  const isTimed = runs.some((run) => isKnown(run.cpu_time.work));
  return make("div", {}, table("Throughput", [
    ["CPUs", (run) => figure(run.cpus)],
    [isWholeRun ? "Runs/s" : "Transactions/s", (run) => figure(run.throughput)],
    ["±", (run) => percent(over(run.throughput_ci95, run.throughput))],
    isWholeRun && ["One run", (run) => duration(over(1e9, run.throughput))],
    results.runs.length > 1 && ["Speed-up", (run) => times(run.speedup)],
    runs.some((run) => run.memory_traffic > 0) && ["Read, GB/s", (run) => figure(over(run.memory_traffic, 1e9))],
    ...CPU_TIME_PARTS.map((part) => isTimed && [capitalised(part.name), (run) => percent(part.shareOf(run))]),
    runs.some(limitOf) && ["Limit", limitOf, "text"],
  ], runs));
}

function throughputSection(variant) {
  return variant.runs.some((run) => isKnown(run.throughput)) && section("h2", "Throughput", "± is half the 95% interval.", throughputTable(variant));
}

const PATH_PARTS = [["locks", "locks and cache lines", colour(1)], ["serial_work", "threads' own work", colour(0)], ["blocking", "I/O and sleeps", colour(6)],
  ["memory", "memory", colour(3)]]
  .map(([key, name, fill]) => ({ name, colour: fill, shareOf: (run) => run.critical_path[key] ?? 0 }));

function pathContent(variant) {
  const runs = variant.runs.filter((run) => run.critical_path);
  const last = runs.at(-1);
  const causes = PATH_PARTS.filter((part) => part.shareOf(last) >= 0.005).sort((a, b) => b.shareOf(last) - a.shareOf(last));
  return make("div", {},
    make("p", {}, `On ${onCpus(last.cpus)}: ${causes.map((part) => `${percent(part.shareOf(last))} ${part.name}`).join(", ")}.`),
    runs.length > 1 && stackedChart(runs, (run) => figure(run.cpus), PATH_PARTS, "CPUs", 170));
}

function criticalPathSection(variant) {
  return variant.runs.some((run) => run.critical_path) && section("h2", "Critical path",
    "The chain of events that sets the pace. Each cause on it gets its share of the CPU time that was lost, in the runs that have a limit.",
    pathContent(variant));
}

// One menu serves all of these.
function variantSections() {
  const measured = variants.filter((variant) => variant.runs.some((run) => isKnown(run.throughput)));
  return measured.length > 0 && make("section", {},
    withMenu({ key: "variant", title: "Variant", items: measured, labelOf: (variant) => variant.name, usual: fullest(measured) },
      (variant) => make("div", {}, throughputSection(variant), make("div", { class: "pair" }, timeSection(variant), criticalPathSection(variant)))));
}
