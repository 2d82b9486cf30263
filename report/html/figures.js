"use strict";
// Numbers as people read them. One that is not known is null, and shows as a dash.

const isKnown = Number.isFinite;
const over = (amount, divisor) => (isKnown(amount) && divisor > 0 ? amount / divisor : null);
const largest = (numbers) => numbers.filter(isKnown).reduce((a, b) => Math.max(a, b), 0);
const sum = (numbers) => numbers.filter(isKnown).reduce((a, b) => a + b, 0);

function figure(number) {
  if (!isKnown(number)) return "–";
  const digits = Math.abs(number) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return number.toLocaleString("en", digits);
}

const brief = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const times = (ratio) => (isKnown(ratio) ? `${ratio < 0.1 ? figure(ratio) : ratio.toFixed(2)}×` : "–");
const onCpus = (count) => `${figure(count)} CPU${count === 1 ? "" : "s"}`;

function percent(share) {
  if (!isKnown(share)) return "–";
  if (share < 0 && share > -0.005) return "0%";
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
}

const TIME_UNITS = [["h", 3600e9], ["min", 60e9], ["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]];

function unitFor(nanoseconds) {
  const [name, size] = TIME_UNITS.find((unit) => nanoseconds >= unit[1]) ?? TIME_UNITS.at(-1);
  return { name, size };
}

function duration(nanoseconds) {
  if (!isKnown(nanoseconds)) return "–";
  const unit = unitFor(nanoseconds);
  return nanoseconds === 0 ? "0" : `${figure(nanoseconds / unit.size)}\u00a0${unit.name}`;
}

// It puts lock2 before lock10.
const compareNames = new Intl.Collator("en", { numeric: true }).compare;
