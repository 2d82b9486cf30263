// Throughput by CPU count, and where the rest of the time goes.

const CPU_TIME_PARTS = [["work", colour(2)], ["spin", colour(1)], ["overhead", colour(3)], ["idle", "var(--idle)"]]
  .map(([name, fill]) => ({ name, colour: fill, shareOf: (run) => over(run.cpu_time[name], run.elapsed * run.cpus) }));

const speedupTitle = hasFailed ? "Speed-up of the part that ran" : results.confidence === "low" ? "Speed-up, with low confidence" : "Speed-up";

function speedupSection() {
  const allSeries = seriesByVariant((run) => ({
    x: run.cpus, y: run.speedup, margin: run.speedup * (over(run.throughput_ci95, run.throughput) ?? 0),
    tip: `${run.variant}, ${onCpus(run.cpus)}: ${times(run.speedup)}`,
  }));
  if (cpuCounts.length < 2 || allSeries.length === 0) return null;
  const yAxis = linearAxis(1.1 * highestOf(allSeries), "Speed-up");
  const first = results.runs[0].cpus ?? 1;
  const last = Math.min(cpuCounts.at(-1), yAxis.ticks.at(-1) * first);
  const ideal = { name: "linear", colour: "var(--faint)", dashes: "2 4", points: [first, last].map((x) => ({ x, y: x / first })) };
  return section("h2", speedupTitle, `Over ${results.runs[0].variant} on ${onCpus(first)}. Bands are 95% intervals.`,
    lineChart(cpuAxis(), yAxis, last > first ? [...allSeries, ideal] : allSeries));
}

function timeSection() {
  const timed = variants.filter((variant) => variant.runs.every((run) => isKnown(run.cpu_time.work)));
  if (timed.length === 0 || cpuCounts.length < 2) return null;
  const [control, content] = withMenu(variantMenu("time", timed), (variant) => stackedChart(variant.runs, (run) => figure(run.cpus), CPU_TIME_PARTS, "CPUs"));
  return section("h2", "Where CPU time goes", "Shares of all the CPUs' time. Overhead is cache lines and the kernel.", content, control);
}

function throughputTable({ runs }) {
  const isTimed = runs.some((run) => isKnown(run.cpu_time.work));
  return make("div", {}, table("Throughput", [
    ["CPUs", (run) => figure(run.cpus)],
    [isWholeRun ? "Runs/s" : "Transactions/s", (run) => figure(run.throughput)],
    ["±", (run) => percent(over(run.throughput_ci95, run.throughput))],
    isWholeRun && ["One run", (run) => duration(over(1e9, run.throughput))],
    ["Speed-up", (run) => times(run.speedup)],
    ...CPU_TIME_PARTS.map((part) => isTimed && [capitalised(part.name), (run) => percent(part.shareOf(run))]),
    runs.some(limitOf) && ["Limit", limitOf, "text"],
  ], runs));
}

function throughputSection() {
  const measured = variants.filter((variant) => variant.runs.some((run) => isKnown(run.throughput)));
  return measured.length > 0 && section("h2", "Throughput", "± is half the 95% interval.", withMenu(variantMenu("variant", measured), throughputTable));
}

const PATH_PARTS = [["locks", "locks and cache lines", colour(1)], ["serial_work", "threads' own work", colour(0)], ["blocking", "I/O and sleeps", colour(6)]]
  .map(([key, name, fill]) => ({ name, colour: fill, shareOf: (run) => run.critical_path[key] }));

function pathContent(variant) {
  const runs = variant.runs.filter((run) => run.critical_path);
  const last = runs.at(-1);
  const causes = PATH_PARTS.filter((part) => part.shareOf(last) >= 0.005).sort((a, b) => b.shareOf(last) - a.shareOf(last));
  return make("div", {},
    make("p", {}, `On ${onCpus(last.cpus)}: ${causes.map((part) => `${percent(part.shareOf(last))} ${part.name}`).join(", ")}.`),
    runs.length > 1 && stackedChart(runs, (run) => figure(run.cpus), PATH_PARTS, "CPUs", 170));
}

function criticalPathSection() {
  const limited = variants.filter((variant) => variant.runs.some((run) => run.critical_path));
  return limited.length > 0 && section("h2", "Critical path",
    "The chain of events that sets the pace. Each cause on it gets its share of the CPU time that was lost, in the runs that have a limit.",
    withMenu(variantMenu("path", limited), pathContent));
}
