// Charts in SVG. Each is drawn for the width that it has, so its text stays readable.

const MARGIN = { left: 54, right: 22, top: 10, bottom: 36 };

function roundTicks(top, count) {
  const power = 10 ** Math.floor(Math.log10(top / count));
  const step = ([1, 2, 5].find((factor) => factor * power >= top / count) ?? 10) * power;
  return Array.from({ length: Math.ceil(top / step - 1e-9) + 1 }, (_, i) => i * step);
}

function linearAxis(top, title) {
  const end = top > 0 ? top : 1;
  const ticks = roundTicks(end, 6);
  return { title, label: brief, ticks, share: (value) => value / ticks.at(-1) };
}

function timeAxis(nanoseconds, title) {
  const unit = unitFor(nanoseconds);
  const axis = linearAxis(nanoseconds / unit.size, title);
  return {
    title, ticks: axis.ticks.map((tick) => tick * unit.size), share: (value) => axis.share(value / unit.size),
    label: (tick) => (tick === 0 ? "0" : `${brief(tick / unit.size)}\u00a0${unit.name}`),
  };
}

function doublingAxis(low, high, title, mostTicks = 7) {
  const from = Math.floor(Math.log2(low));
  const span = Math.max(Math.ceil(Math.log2(high)) - from, 1);
  const stride = Math.ceil(span / mostTicks);
  const ticks = Array.from({ length: Math.floor(span / stride) + 1 }, (_, i) => 2 ** (from + i * stride));
  const label = (tick) => (tick < 1e4 ? figure(tick) : brief(Number(tick.toPrecision(2))));
  return { title, label, ticks, isLogarithmic: true, share: (value) => (Math.log2(value) - from) / span };
}

function drawAxes(xAxis, yAxis, x, y, width, height) {
  const bottom = height - MARGIN.bottom;
  return [
    yAxis.ticks.flatMap((tick) => [
      make("line", { class: "grid", x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tick), y2: y(tick) }),
      make("text", { x: MARGIN.left - 6, y: y(tick) + 4, "text-anchor": "end" }, yAxis.label(tick))]),
    xAxis.ticks.map((tick) => make("text", { x: x(tick), y: bottom + 15, "text-anchor": "middle" }, xAxis.label(tick))),
    make("text", { x: (width + MARGIN.left) / 2, y: height - 4, "text-anchor": "middle" }, xAxis.title),
  ].flat();
}

// `drawMarks` gets the two scales. The legend's items have a name, and a colour or a sample.
function chart(xAxis, yAxis, height, drawMarks, legend = []) {
  const holder = make("div", { class: "chart", style: `height: ${height}px` });
  new ResizeObserver(() => {
    const width = holder.clientWidth;
    if (width < 100) return;
    const x = (value) => MARGIN.left + xAxis.share(value) * (width - MARGIN.left - MARGIN.right);
    const y = (value) => height - MARGIN.bottom - yAxis.share(value) * (height - MARGIN.top - MARGIN.bottom);
    holder.replaceChildren(make("svg", { width, height, role: "img", "aria-label": `${yAxis.title} by ${xAxis.title}` },
      drawAxes(xAxis, yAxis, x, y, width, height), drawMarks(x, y)));
  }).observe(holder);
  const key = (item) => make("span", {}, item.sample ?? make("i", { style: `background: ${item.colour}` }), item.name);
  return make("div", {}, holder, make("div", { class: "legend" }, legend.map(key)));
}

// One bar for each doubling, as in the study's monitor. A row is a bound in nanoseconds and a count.
function histogramChart(rows, fill) {
  const counts = new Map();
  for (const [bound, count] of rows) {
    const top = 2 ** Math.ceil(Math.log2(bound) - 1e-6);
    counts.set(top, (counts.get(top) ?? 0) + count);
  }
  const tops = [...counts.keys()];
  const total = [...counts.values()].reduce((a, b) => a + b);
  const xAxis = { ...doublingAxis(Math.min(...tops) / 2, Math.max(...tops, 8 * Math.min(...tops)), "Length", 4), label: duration };
  const yAxis = { ...linearAxis(largest([...counts.values()]) / total, "Share"), label: (share) => `${brief(100 * share)}%` };
  return chart(xAxis, yAxis, 160, (x, y) => tops.map((top) => make("rect", {
    x: x(top / 2) + 1, width: Math.max(x(top) - x(top / 2) - 2, 1),
    y: y(counts.get(top) / total), height: y(0) - y(counts.get(top) / total), style: `fill: ${fill}`,
  }, make("title", {}, `Up to ${duration(top)}: ${figure(counts.get(top))}`))));
}

// A column for each item. Its parts have a name, a colour, and a function that gives their share.
function stackedChart(items, labelOf, parts, title, height = 260) {
  const stride = Math.ceil(items.length / 9);
  const xAxis = {
    title, label: (i) => labelOf(items[i]), share: (i) => (i + 0.5) / items.length,
    ticks: items.map((_, i) => i).filter((i) => (items.length - 1 - i) % stride === 0),
  };
  const yAxis = { title: "Share", label: percent, ticks: [0, 0.25, 0.5, 0.75, 1], share: (share) => share };
  return chart(xAxis, yAxis, height, (x, y) => items.map((item, i) => {
    const width = Math.min(0.86 * (x(1) - x(0)), 70);
    let below = 0;
    return parts.map((part) => {
      const share = part.shareOf(item) ?? 0;
      below += share;
      return make("rect", { x: x(i) - width / 2, width, y: y(below), height: y(0) - y(share), style: `fill: ${part.colour}` },
        make("title", {}, `${labelOf(item)} ${title}: ${part.name} ${percent(share)}`));
    });
  }), parts);
}
