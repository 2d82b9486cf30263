// One lock in every variant, or in every file of a comparison.

const MOST_LOCKS_OFFERED = 100; // of each variant

// The first run on as many CPUs; or, if no other variant has that many, the first variant's last.
function baselineOf(run) {
  const peers = results.runs.filter((other) => other.cpus === run.cpus);
  return peers.length > 1 || run.variant === variants[0].name ? peers[0] : variants[0].runs.at(-1);
}

// Totals of runs of different lengths cannot be compared, so all must have the same divisor.
function waitMeasure() {
  if (results.runs.every((run) => isKnown(run.transactions)))
    return { title: isWholeRun ? "Waited per run" : "Waited per transaction", divisorOf: (run) => run.transactions, isPerTransaction: true };
  if (results.runs.every((run) => run.locks.every((lock) => isKnown(lock.acquisitions))))
    return { title: "Waited per acquisition", divisorOf: (run, lock) => lock.acquisitions };
  return { title: "Mean wait", divisorOf: (run, lock) => lock.contentions };
}

function describeRatio(run, waitOf) {
  const baseline = baselineOf(run);
  if (baseline === run) return "the baseline";
  if (!isKnown(waitOf(run)) || !isKnown(waitOf(baseline))) return "–";
  return waitOf(baseline) > 0 ? `${times(waitOf(run) / waitOf(baseline))} ${baseline.variant}` : `beside none in ${baseline.variant}`;
}

function sideBySideTable(name, measure, waitOf) {
  const ofLock = (contentOf) => (run) => (findLock(run, name) ? contentOf(run, findLock(run, name)) : "–");
  const absence = (run) => (run.lockCount > run.locks.length ? "left out of this page" : "has no such lock");
  return table("One lock, side by side", [
    ["Results", (run) => run.variant, "text"],
    new Set(results.runs.map(sourceOf)).size > 1 && ["Source", sourceOf, "word"],
    ["CPUs", (run) => figure(run.cpus)],
    measure.isPerTransaction && ["Acquired", ofLock((run, lock) => figure(over(lock.acquisitions, run.transactions)))],
    ["Contended", ofLock((run, lock) => percent(over(lock.contentions, lock.acquisitions)))],
    ["Mean hold", ofLock((run, lock) => duration(over(inNanoseconds(run, lock.hold.total), lock.acquisitions)))],
    [measure.title, (run) => duration(waitOf(run))],
    ["That wait is", (run) => (findLock(run, name) ? describeRatio(run, waitOf) : absence(run)), "word"],
  ], [...results.runs].sort((a, b) => (b.cpus ?? Number.MAX_VALUE) - (a.cpus ?? Number.MAX_VALUE)));
}

function sideBySide(name) {
  const measure = waitMeasure();
  const waitOf = (run) => {
    const lock = findLock(run, name);
    return lock ? over(inNanoseconds(run, lock.wait.total), measure.divisorOf(run, lock)) : null;
  };
  const allSeries = seriesByVariant((run) => ({ x: run.cpus, y: waitOf(run), tip: `${run.variant}, ${onCpus(run.cpus)}: ${duration(waitOf(run))}` }));
  return make("div", {},
    cpuCounts.length > 1 && allSeries.length > 0 &&
      section("h3", measure.title, null, lineChart(cpuAxis(), timeAxis(highestOf(allSeries), measure.title), allSeries)),
    sideBySideTable(name, measure, waitOf));
}

function sideBySideSection() {
  const names = [...new Set(variants.flatMap((variant) => variant.runs.at(-1).locks.slice(0, MOST_LOCKS_OFFERED).map((lock) => lock.name)))];
  if (variants.length < 2 || names.length === 0 || results.explanation) return null;
  const usual = fullest(variants).runs.at(-1).locks[0]?.name ?? names[0];
  const theory = results.runs.some((run) => sourceOf(run) === "analysis") ? " Theory is dashed." : "";
  return section("h2", "Side by side", `One lock in each set of results. The baseline is ${variants[0].name}, on as many CPUs where it has them.${theory}`,
    withMenu({ key: "lock", title: "Lock", items: names, labelOf: (name) => name, usual }, sideBySide));
}
