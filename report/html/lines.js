// Line charts. A series has a name, a colour, a number for its marks' shape, and points. A point has x, y, a tip and
// optionally a margin. One whose y is unknown leaves a gap.

const MOST_MARKS = 200;
const PIECES_OF_A_BENT_SEGMENT = 12;
const STRIPE = 9;

// Eight colours and five shapes give forty different pairs.
const SHAPES = ["M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0", "M-.9-.9h1.8v1.8h-1.8z", "M0-1.3L1.3 0 0 1.3-1.3 0z", "M0-1.3L1.2 1H-1.2z", "M0 1.3L1.2-1H-1.2z"];

function mark(series, x, y, size, ...children) {
  return make("path", {
    d: SHAPES[(series.shape ?? 0) % SHAPES.length], transform: `translate(${x} ${y}) scale(${size})`, style: `fill: ${series.colour}`,
  }, children);
}

const strokeOf = (series) => `stroke: ${series.colour}; fill: none; stroke-width: 2; stroke-linejoin: round; stroke-dasharray: ${series.dashes ?? "none"}`;

function legendSample(series) {
  return make("svg", { width: 26, height: 10, "aria-hidden": true },
    make("path", { d: "M0 5H26", style: strokeOf(series) }), series.points[0]?.tip && mark(series, 13, 5, 3.4));
}

// What is straight between two points bends on a log axis, as the linear ideal does.
function pathThrough(points, pieces, x, y) {
  const place = (across, up) => `${x(across).toFixed(1)} ${y(up).toFixed(1)}`;
  return points.flatMap((point, i) => {
    const last = points[i - 1];
    if (!isKnown(point.y)) return [];
    if (!isKnown(last?.y)) return `M${place(point.x, point.y)}`;
    return Array.from({ length: pieces }, (_, piece) => {
      const across = last.x * (point.x / last.x) ** ((piece + 1) / pieces);
      return pieces === 1 ? `L${place(point.x, point.y)}` : `L${place(across, last.y + ((point.y - last.y) * (across - last.x)) / (point.x - last.x))}`;
    });
  }).join("");
}

function drawPoints(series, size, x, y) {
  const isAlone = (i) => !isKnown(series.points[i - 1]?.y) && !isKnown(series.points[i + 1]?.y);
  const marked = series.points.filter((point, i) => point.tip && isKnown(point.y) && (series.points.length <= MOST_MARKS || isAlone(i)));
  return marked.map((point) => [
    point.margin > 0 && make("line", {
      x1: x(point.x), x2: x(point.x), y1: y(Math.max(point.y - point.margin, 0)), y2: y(point.y + point.margin),
      style: `stroke: ${series.colour}; stroke-width: 7; opacity: 0.3`,
    }),
    mark(series, x(point.x), y(point.y), size * (marked.length > 16 ? 0.7 : 1), make("title", {}, point.tip)),
  ]);
}

function coincide(a, b, yAxis) {
  const isClose = (point, other) => point.x === other.x && Math.abs(yAxis.share(point.y ?? 0) - yAxis.share(other.y ?? 0)) < 0.012;
  return a.points.length === b.points.length && a.points.every((point, i) => isClose(point, b.points[i]));
}

// Lines that lie on each other take turns along the way, and their marks nest.
function drawSeries(series, twins, pieces, x, y) {
  const turn = twins.indexOf(series);
  const stripes = twins.length > 1 ? `; stroke-dasharray: ${STRIPE} ${STRIPE * (twins.length - 1)}; stroke-dashoffset: ${-STRIPE * turn}` : "";
  return [
    make("path", { class: "line", d: pathThrough(series.points, pieces, x, y), style: strokeOf(series) + stripes }),
    drawPoints(series, 3.2 + Math.min(1.6, 4 / twins.length) * (twins.length - 1 - turn), x, y),
  ];
}

function lineChart(xAxis, yAxis, allSeries) {
  const groups = [];
  for (const series of allSeries) {
    const group = groups.find(([first]) => coincide(first, series, yAxis));
    if (group) group.push(series);
    else groups.push([series]);
  }
  const pieces = xAxis.isLogarithmic ? PIECES_OF_A_BENT_SEGMENT : 1;
  const twinsOf = (series) => groups.find((group) => group.includes(series));
  const legend = allSeries.map((series) => ({
    sample: legendSample(series),
    name: twinsOf(series)[0] === series ? series.name : `${series.name} (lies on ${twinsOf(series)[0].name})`,
  }));
  return chart(xAxis, yAxis, 260, (x, y) => allSeries.map((series) => drawSeries(series, twinsOf(series), pieces, x, y)), legend);
}

const highestOf = (allSeries) => largest(allSeries.flatMap((series) => series.points.map((point) => point.y + (point.margin ?? 0))));
