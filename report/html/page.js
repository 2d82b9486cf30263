// The page's sections, in order. One that has nothing to show gives something false.

function footer() {
  const machine = results.machine && `Machine: ${results.machine}${results.machine_changed ? ", with changes" : ""}. Seed ${results.seed}. `;
  return make("footer", {},
    results.notes.filter((note) => !results.warnings.includes(note)).map((note) => make("p", {}, note)),
    make("p", {}, machine, `Made by smpsim ${results.smpsim_version}.`));
}

const curves = [speedupSection(), variantSections()];
const findings = [adviceSection(), courseSection(), explanationSection()];
document.querySelector("main").append(make("div", {},
  summary(), findings, curves, sideBySideSection(), runSection(), footer()));
