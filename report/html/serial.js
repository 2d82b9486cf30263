// The run over time, and the routines that others wait for.

const seconds = (amount) => duration(1e9 * amount);

function courseChart() {
  const run = variants[0].runs.at(-1);
  const whole = 1e9 / run.throughput;
  const xAxis = timeAxis(whole, "Time");
  const length = whole / results.course.length;
  const bands = results.serial.map((routine, i) => ({ ...routine, colour: colour(i + 1) }));
  const yAxis = linearAxis(run.cpus, "CPUs in use");
  return chart(xAxis, yAxis, 220, (x, y) => [
    results.course.map((slice) => make("rect", {
      x: x(1e9 * slice.start), width: x(length) - x(0) + 0.5, y: y(slice.busy_cpus), height: y(0) - y(slice.busy_cpus), style: `fill: ${colour(0)}`,
    }, make("title", {}, `From ${seconds(slice.start)}: ${figure(slice.busy_cpus)} CPUs`))),
    bands.map((band, i) => make("rect", {
      x: x(1e9 * band.start), width: Math.max(x(1e9 * band.end) - x(1e9 * band.start), 2), y: MARGIN.top + 7 * i, height: 5, style: `fill: ${band.colour}`,
    }, make("title", {}, band.name))),
  ], [{ name: "CPUs in use", colour: colour(0) }, ...bands]);
}

// The outermost caller comes first.
function callStack(routine) {
  const frames = [routine.name, ...(routine.callers?.split(" < ") ?? [])].reverse();
  return frames.map((frame, depth) => make(depth === frames.length - 1 ? "strong" : "span", { class: "frame", style: `margin-left: ${depth}em` }, frame));
}

function serialTable() {
  return table("Serial work", [
    ["Call stack", callStack, "text"],
    ["It is", (routine) => (routine.uneven ? "unevenly shared" : "serial"), "word"],
    ["Work", (routine) => seconds(routine.seconds)],
    ["From", (routine) => seconds(routine.start)],
    ["To", (routine) => seconds(routine.end)],
    ["Gain if spread", (routine) => times(routine.gain)],
  ], results.serial);
}

function courseSection() {
  return results.course?.length > 0 && section("h2", `The run on ${onCpus(variants[0].runs.at(-1).cpus)}`,
    results.serial.length > 0 && "Each band runs from a routine's first moment to its last. To leave start-up out, record with --delay.",
    courseChart(), results.serial.length > 0 && serialTable());
}
