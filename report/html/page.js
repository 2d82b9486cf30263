// The page's sections, in order. One that has nothing to show gives something false.

function footer() {
  const machine = results.machine && `Machine: ${results.machine}${results.machine_changed ? ", with changes" : ""}. Seed ${results.seed}. `;
  return make("footer", {},
    results.notes.filter((note) => !results.warnings.includes(note)).map((note) => make("p", {}, note)),
    make("p", {}, machine, `Made by smpsim ${results.smpsim_version}.`));
}

const curves = [make("div", { class: "pair" }, speedupSection(), timeSection()), throughputSection(), criticalPathSection()];
const findings = [adviceSection(), explanationSection()];
document.querySelector("main").append(make("div", {},
  summary(), cpuCounts.length > 1 ? [curves, findings] : [findings, curves], sideBySideSection(), runSection(), footer()));
