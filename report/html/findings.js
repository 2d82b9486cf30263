// What the experiments of advise and explain found.

function adviceTable() {
  const best = largest(results.advice.map((advice) => advice.gain));
  return table("Changes", [
    ["Change", (advice) => (advice.upper_bound ? "At most: " : "") + (advice.action ?? `${advice.change} for ${advice.lock}`), "text"],
    results.advice.some((advice) => advice.place) && ["Used most in", (advice) => advice.place, "text"],
    ["Gain", (advice) => times(advice.gain)],
    results.advice.some((advice) => isKnown(advice.gain_ci95)) && ["±", (advice) => advice.gain_ci95?.toFixed(2) ?? "–"],
    ["", (advice) => meter(over(advice.gain, best), advice.upper_bound ? "bound" : ""), "meter"],
    ["Comes true if", (advice) => advice.assumes, "text"],
    ["To simulate it", (advice) => advice.set && setting(`--set ${shellWord(advice.set)}`), "text"],
  ], results.advice);
}

function adviceSection() {
  return results.advice && section("h2", "What to change",
    "Each change was simulated. Removing a lock shows the most that any change to its locking could gain.",
    results.runs.length > 1 && results.advice.length === 0 && make("p", {}, results.conclusion), results.advice.length > 0 && adviceTable());
}

function explanationSection() {
  const wait = (steps) => duration(inNanoseconds(results.runs[0], steps));
  return results.explanation?.length > 0 && section("h2", "Why simulation and theory differ",
    "Time waited per transaction. Theory has each run's own counts and holds. A share below 0 means that the gap is wider without that " +
    "cause, which works against the others, and one over 100% that the gap changes sides.", table("Experiments", [
      ["Lock", (row) => !row.cause && row.lock, "text"],
      ["Experiment", (row) => (row.cause ? `without ${row.cause}` : `as it is (${row.model} holds)`), "text"],
      ["Simulated", (row) => wait(row.simulated)],
      ["Theory", (row) => wait(row.theory)],
      ["Gap explained", (row) => row.cause && percent(row.share)],
      ["", (row) => meter(row.share), "meter"],
    ], results.explanation));
}
