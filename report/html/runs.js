// The results, and what every section asks of them.

const readData = (id) => JSON.parse(document.getElementById(id).textContent);
const results = readData("results");
readData("lock-counts").forEach((count, i) => { results.runs[i].lockCount = count; });

const sourceOf = (run) => run.source ?? results.source;
const findLock = (run, name) => run.locks.find((lock) => lock.name === name);
const inNanoseconds = (run, steps) => (isKnown(steps) ? steps * run.step_ns : null);
const isWholeRun = results.transaction === "the whole recording";

// Beyond the colours, lines differ by their dashes. Theory always has dashes.
function dashesOf(run, index) {
  if (sourceOf(run) === "analysis") return "6 3";
  return index < COLOUR_COUNT ? null : `${2 * Math.floor(index / COLOUR_COUNT)} 3 10 3`;
}

const variants = [...new Set(results.runs.map((run) => run.variant))].map((name, i) => {
  const runs = results.runs.filter((run) => run.variant === name);
  return { name, runs, colour: colour(i), shape: i, dashes: dashesOf(runs[0], i) };
});
const fullest = (some) => some.reduce((best, variant) => (variant.runs.length > best.runs.length ? variant : best));

const cpuCounts = [...new Set(results.runs.map((run) => run.cpus).filter(isKnown))].sort((a, b) => a - b);

function cpuAxis() {
  const isSparse = cpuCounts.at(-1) >= 64 * cpuCounts[0] && cpuCounts.length < cpuCounts.at(-1) / 8;
  if (isSparse) return doublingAxis(cpuCounts[0], cpuCounts.at(-1), "CPUs");
  const step = 2 ** Math.max(Math.ceil(Math.log2(cpuCounts.at(-1) / 8)), 0);
  const ticks = Array.from({ length: Math.floor(cpuCounts.at(-1) / step) + 1 }, (_, i) => i * step);
  return { title: "CPUs", label: figure, ticks, share: (cpus) => cpus / cpuCounts.at(-1) };
}

function seriesByVariant(pointOf) {
  return variants
    .map((variant) => ({ ...variant, points: variant.runs.map(pointOf).filter((point) => isKnown(point.x)) }))
    .filter((series) => series.points.some((point) => isKnown(point.y)));
}

// Null if the run has none, or does not know.
function limitOf(run) {
  const { cause, name, where } = run.limit ?? { cause: "none" };
  const phrases = {
    none: null,
    lock: `the lock ${name}`,
    line: `the ${findLock(run, name)?.sharing === "false" ? "falsely shared " : ""}cache line “${name}”`,
    memory: `memory bandwidth${where ? `, mostly in ${where}` : ""}`,
    thread: `the serial work of thread ${name}${where ? `, mostly in ${where}` : ""}`,
    blocking: `the I/O and sleeps of thread ${name}`,
    too_few_threads: "too few busy threads",
  };
  return Object.hasOwn(phrases, cause) ? phrases[cause] : `${cause} ${name ?? ""}`;
}
