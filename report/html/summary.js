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

function limitDetail(run) {
  const gigabytes = (rate) => figure(rate / 1e9);
  if (run.limit.cause === "memory")
    return `It reads ${gigabytes(run.memory_traffic)} GB/s and writes ${gigabytes(run.memory_written)}, where the memory gives ${gigabytes(run.memory_bandwidth)} in all.`;
  const site = findLock(run, run.limit.name)?.sites[0];
  return site && `It is used most in ${site.name}.`;
}

function limitFact() {
  const run = variants[0]?.runs.at(-1);
  if (!run?.limit) return null;
  const title = `Limit ${results.confidence === "low" ? "that smpsim can see " : ""}on ${onCpus(run.cpus)}${variants.length > 1 ? `, in ${run.variant}` : ""}`;
  if (run.limit.cause === "thread" && results.serial?.[0]?.gain >= 1.1)
    return fact(title, `${results.serial[0].uneven ? "Uneven shares of" : "Serial work, mostly in"} ${results.serial[0].name}`);
  if (limitOf(run)) return fact(title, capitalised(limitOf(run)), limitDetail(run));
  return results.confidence === "low" ? fact(title, "None") : fact(title, "None", "It is within a fifth of linear.");
}

function adviceFact() {
  const best = results.advice?.find((advice) => !advice.upper_bound && advice.gain >= 1.02 && advice.gain - advice.gain_ci95 > 1);
  return best && fact("Best change that was tried", `${times(best.gain)} the throughput`, best.action ? `${best.action}.` : `With ${best.change} for ${best.lock}.`);
}

function transactionFact() {
  return results.transaction && !isWholeRun && fact("A transaction is", capitalised(results.transaction));
}

// A kernel's own table says what waits, but not what would help.
function profilerFacts() {
  const lock = results.runs[0]?.locks[0];
  if (results.source !== "lock_stat" || !lock) return [];
  const site = (lock.sites[0] ?? findLock(results.runs[0], lock.name.replace(/-R$/, "-W"))?.sites[0])?.name;
  const [, place, module] = site?.match(/^(\S*)(?: \[(.*)\])?/) ?? [];
  return [
    site && fact("It is waited for most in", site, ["For the source line, run this in the kernel's tree: ", setting(`scripts/faddr2line ${shellWord(module ? `${module}.ko` : "vmlinux")} ${shellWord(place)}`)]),
    fact("Next step", "Simulate it on more CPUs", ["Give the CPUs and the time that it counted for: ",
      setting("smpsim convert lock_stat.txt --cpus 8 --elapsed 60s -o kernel.lua"), ", and then ", setting("smpsim advise kernel.lua --cpus 64")]),
  ];
}

function summary() {
  const facts = [confidenceFact(), limitFact(), adviceFact(), transactionFact(), ...profilerFacts()].filter(Boolean);
  const isInHeadline = (warning, i) => i === 0 && results.confidence === "low" && document.querySelector("header").textContent.includes(warning.split(/[:;]/).at(-1));
  return [
    facts.length > 0 && make("dl", { class: "facts" }, facts),
    results.warnings.filter((warning, i) => !isInHeadline(warning, i)).map((warning) => make("p", { class: "warning" }, warning)),
  ];
}
