// What a reader should know before any figure: how far to trust them, and what the limit is.

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

function fact(title, answer, detail, kind = "") {
  return make("div", { class: kind }, make("dt", {}, title), make("dd", {}, make("strong", {}, answer), detail && hint(detail)));
}

const hasFailed = results.command?.failed;

function confidenceFact() {
  if (hasFailed) return fact("Confidence", "Low", "The command failed, so these figures are only of the part that ran.", "doubtful");
  if (results.confidence === "low")
    return fact("Confidence", "Low", "The recording leaves open something that matters, so the speed-ups may be far out.", "doubtful");
  return results.confidence && fact("Confidence", "High", "Nothing that the recording leaves open could change the speed-up by more than a factor of two.");
}

function limitFact() {
  const run = variants[0]?.runs.at(-1);
  if (!run?.limit) return null;
  const title = `Limit ${results.confidence === "low" ? "that smpsim can see " : ""}on ${onCpus(run.cpus)}${variants.length > 1 ? `, in ${run.variant}` : ""}`;
  if (limitOf(run)) return fact(title, capitalised(limitOf(run)));
  return results.confidence === "low" ? fact(title, "None") : fact(title, "None", "It is within a fifth of linear.");
}

function adviceFact() {
  const best = results.advice?.find((advice) => !advice.upper_bound && advice.gain >= 1.02 && advice.gain - advice.gain_ci95 > 1);
  return best && fact("Best change that was tried", `${times(best.gain)} the throughput`, `With ${best.change} for ${best.lock}.`);
}

function transactionFact() {
  return results.transaction && fact("A transaction is", capitalised(results.transaction),
    isWholeRun && "So throughput is in whole runs a second, and each lock's figures are for one run.");
}

function summary() {
  const facts = [confidenceFact(), limitFact(), adviceFact(), transactionFact()].filter(Boolean);
  const headline = document.querySelector("header").textContent.replace(/\s+/g, " ");
  return [
    facts.length > 0 && make("dl", { class: "facts" }, facts),
    results.warnings.filter((warning) => !headline.includes(warning)).map((warning) => make("p", { class: "warning" }, warning)),
  ];
}
