// Charts in SVG. Each is drawn for the width that it has, so its text stays readable.

const MARGIN = { left: 46, right: 14, top: 10, bottom: 36 };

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

function doublingAxis(low, high, title) {
  const from = Math.floor(Math.log2(low));
  const span = Math.max(Math.ceil(Math.log2(high)) - from, 1);
  const stride = Math.ceil(span / 7);
  const ticks = Array.from({ length: Math.floor(span / stride) + 1 }, (_, i) => 2 ** (from + i * stride));
  const label = (tick) => (tick < 1e4 ? figure(tick) : brief(Number(tick.toPrecision(2))));
  return { title, label, ticks, share: (value) => (Math.log2(value) - from) / span };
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

// `drawMarks` gets the two scales. The legend's items have a name and a colour.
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
  const key = (item) => make("span", {}, make("i", { style: `background: ${item.colour}` }), item.name);
  return make("div", {}, holder, make("div", { class: "legend" }, legend.map(key)));
}

const pathThrough = (points) => points.map(([x, y], i) => `${i ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("");

// A series has a name, a colour and points, each with x, y, a tip and optionally a margin.
function drawSeries(series, thickness, x, y) {
  const stroke = `stroke: ${series.colour}`;
  const line = make("path", {
    d: pathThrough(series.points.map((point) => [x(point.x), y(point.y)])),
    style: `${stroke}; fill: none; stroke-width: ${thickness}; stroke-linejoin: round; stroke-dasharray: ${series.dashes ?? "none"}`,
  });
  const marked = series.points.filter((point) => point.tip && series.points.length <= 200);
  return [line, ...marked.flatMap((point) => [
    point.margin > 0 && make("line", {
      x1: x(point.x), x2: x(point.x), y1: y(Math.max(point.y - point.margin, 0)), y2: y(point.y + point.margin),
      style: `${stroke}; stroke-width: 7; opacity: 0.35`,
    }),
    make("circle", { cx: x(point.x), cy: y(point.y), r: marked.length > 16 ? 2.3 : 3.2, style: `fill: ${series.colour}` },
      make("title", {}, point.tip)),
  ])];
}

// Earlier lines are thicker, so that one that a later line follows exactly still shows.
function lineChart(xAxis, yAxis, allSeries) {
  const thickness = (series, i) => (series.dashes ? 1.5 : 1.5 + Math.min(6, 2 * allSeries.length) * (1 - (i + 1) / allSeries.length) ** 3);
  return chart(xAxis, yAxis, 260, (x, y) => allSeries.map((series, i) => drawSeries(series, thickness(series, i), x, y)), allSeries);
}

// One bar for each doubling, as in the study's monitor.
function histogramChart(rows, fill) {
  const counts = new Map();
  for (const [bound, count] of rows) {
    const top = 2 ** Math.ceil(Math.log2(bound) - 1e-6);
    counts.set(top, (counts.get(top) ?? 0) + count);
  }
  const tops = [...counts.keys()];
  const total = [...counts.values()].reduce((a, b) => a + b);
  const xAxis = doublingAxis(Math.min(...tops) / 2, Math.max(...tops, 8 * Math.min(...tops)), "Steps");
  const yAxis = { ...linearAxis(largest([...counts.values()]) / total, "Share"), label: (share) => `${brief(100 * share)}%` };
  return chart(xAxis, yAxis, 160, (x, y) => tops.map((top) => make("rect", {
    x: x(top / 2) + 1, width: Math.max(x(top) - x(top / 2) - 2, 1),
    y: y(counts.get(top) / total), height: y(0) - y(counts.get(top) / total), style: `fill: ${fill}`,
  }, make("title", {}, `Up to ${figure(top)} steps: ${figure(counts.get(top))}`))));
}

// A column for each item. Its parts have a name, a colour, and a function that gives their share.
function stackedChart(items, labelOf, parts, title) {
  const stride = Math.ceil(items.length / 9);
  const xAxis = {
    title, label: (i) => labelOf(items[i]), share: (i) => (i + 0.5) / items.length,
    ticks: items.map((_, i) => i).filter((i) => (items.length - 1 - i) % stride === 0),
  };
  const yAxis = { title: "Share", label: percent, ticks: [0, 0.25, 0.5, 0.75, 1], share: (share) => share };
  return chart(xAxis, yAxis, 260, (x, y) => items.map((item, i) => {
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
