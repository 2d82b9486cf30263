// What a user does with the reports that browser.sh has made. Usage: node browser.js CHROMIUM
const assert = require("node:assert/strict");
const { openTab } = require("./chromium.js");

const EVERY_SORT = ["all", "advice", "explanation", "kernel", "perf", "recorded", "variants", "lines", "mutrace", "serial", "memory", "doubtful"];

const texts = (tab, selector) => tab.run((wanted) => [...document.querySelectorAll(wanted)].map((node) => node.textContent), selector);
const lockNames = (tab) => texts(tab, "#locks tr.lock td:first-child");
const pageText = async (tab) => (await texts(tab, "main"))[0].replaceAll("\u00a0", " ");
const click = (tab, selector, text) => tab.run((wanted, label) =>
  [...document.querySelectorAll(wanted)].find((node) => node.textContent === label).click(), selector, text);

const choose = (tab, title, option) => tab.run((label, text) => {
  const select = [...document.querySelectorAll("label")].findLast((node) => node.textContent.startsWith(label)).lastChild;
  select.value = text;
  select.dispatchEvent(new Event("change"));
}, title, option);

async function search(tab, text) {
  await tab.run(() => document.querySelector("input").select());
  await tab.type(text);
}

async function tabTo(tab, isWanted) {
  for (let presses = 0; !(await tab.run(isWanted)); presses++) {
    assert.ok(presses < 40, `Tab never reaches ${isWanted}`);
    await tab.press("Tab");
  }
}

async function sortsSearchesAndOpens(tab) {
  await tab.open("many.html");
  assert.match((await texts(tab, "h1"))[0], /^<b>&amp;: speed-up/);
  assert.equal((await lockNames(tab))[0], "</script>");
  await click(tab, "#locks th button", "Held");
  assert.deepEqual((await lockNames(tab)).slice(0, 4), ["</script>", "ロック", 'a,"b"', "=1+1"]);
  await click(tab, "tr.lock button", "</script>");
  assert.match((await texts(tab, "tr.detail"))[0], /Holds.*Waits.*Call sites.*Encloses.*<img src=x/);
  assert.deepEqual(await texts(tab, "img, b"), []);
  await click(tab, "#locks th button", "Lock");
  await search(tab, "lock");
  assert.deepEqual((await lockNames(tab)).slice(0, 3), ["lock1", "lock2", "lock3"]);
  await search(tab, "nowhere");
  assert.match(await pageText(tab), /No lock here has “nowhere”/);
}

async function anotherRunKeepsTheView(tab) {
  await tab.open("many.html");
  await click(tab, "#locks th button", "Lock");
  await click(tab, "tr.lock button", "=1+1");
  await search(tab, "1");
  await choose(tab, "Run", "2 CPUs");
  assert.equal(await tab.run(() => document.querySelector("input").value), "1");
  assert.deepEqual(await texts(tab, "th[aria-sort=ascending]"), ["Lock"]);
  assert.deepEqual(await texts(tab, "[aria-expanded=true]"), ["=1+1"]);
}

async function backRestoresTheMenusAndTheirFigures(tab) {
  await tab.open("variants.html");
  const usual = await pageText(tab);
  await choose(tab, "Variant", "v9");
  await choose(tab, "Lock", "b");
  await choose(tab, "Run", "v3, 2 CPUs");
  await click(tab, "tr.lock button", "b");
  const menus = () => tab.run(() => [...document.querySelectorAll("select")].map((select) => select.value));
  const [chosenMenus, chosenText] = [await menus(), await pageText(tab)];
  assert.notEqual(chosenText, usual);
  await tab.open("kernel.html");
  await tab.back();
  assert.deepEqual(await menus(), chosenMenus);
  assert.equal(await pageText(tab), chosenText);
}

async function theKeyboardReachesEverything(tab) {
  await tab.open("many.html");
  await tabTo(tab, () => document.activeElement.ariaLabel === "Throughput");
  assert.deepEqual(await texts(tab, ":focus td:first-child"), ["1", "2", "3", "4", "5", "6"]);
  await tabTo(tab, () => document.activeElement.value === "6 CPUs");
  await tab.press("ArrowUp");
  assert.match(await tab.run(() => location.hash), /run=5\+CPUs/);
  await tab.press("Tab");
  await tab.type("ロ");
  await tabTo(tab, () => document.activeElement.textContent === "Held");
  await tab.press("Enter");
  assert.deepEqual(await texts(tab, "th[aria-sort]"), ["Held"]);
  await tabTo(tab, () => document.activeElement.textContent === "ロック");
  await tab.press("Enter");
  assert.equal((await texts(tab, "tr.detail")).length, 1);
}

// It runs in the page.
function findHiddenFigures() {
  const isLost = (cell) => {
    const box = cell.getBoundingClientRect();
    return box.width === 0 || box.right > window.innerWidth || cell.scrollWidth > cell.clientWidth + 1;
  };
  const lost = [...document.querySelectorAll("td")].filter((cell) => cell.textContent && isLost(cell)).map((cell) => cell.textContent);
  return document.documentElement.scrollWidth > window.innerWidth ? ["the page", ...lost] : lost;
}

async function aPhoneLosesNoFigure(tab) {
  await tab.resize(375);
  for (const name of EVERY_SORT) {
    await tab.open(`${name}.html`);
    await tab.run(() => document.querySelector("tr.lock")?.click());
    assert.deepEqual(await tab.run(findHiddenFigures), [], name);
  }
}

// It runs in the page, and gives what is wrong.
function tryEveryChoice() {
  const problems = [];
  for (const select of document.querySelectorAll("select")) {
    for (let i = 0; i < select.length; i += Math.ceil(select.length / 12)) {
      select.selectedIndex = i;
      select.dispatchEvent(new Event("change"));
      document.querySelector("tr.lock:has([aria-expanded=false])")?.click();
      problems.push(...(document.querySelector("main").innerHTML.match(/NaN|undefined|null|\[object|\d steps/g) ?? []));
    }
  }
  return problems;
}

async function everySortHasOnlyRealFigures(tab) {
  for (const name of EVERY_SORT) {
    await tab.open(`${name}.html`);
    assert.deepEqual(await tab.run(tryEveryChoice), [], name);
    assert.doesNotMatch(await tab.run(() => document.querySelector("main").innerHTML), /NaN/, name);
  }
}

async function itLeadsWithConfidenceAndTheLimit(tab) {
  await tab.open("recorded.html");
  assert.deepEqual(await texts(tab, ".facts strong"), ["High", "The serial work of thread main"]);
  assert.match(await pageText(tab), /Critical path.*On 4 CPUs: 100% threads' own work/);
  await tab.open("lines.html");
  assert.deepEqual(await texts(tab, "#lines tr.lock td:first-child"), ["hits"]);
  await tab.open("kernel.html");
  assert.match(await pageText(tab), /-W for its writers.*12 µs/);
}

// Nothing here is contended much, so every variant lies on the others, and none is above linear.
async function linesStayApartAndBelowLinear(tab) {
  await tab.open("variants.html");
  const { styles, mostAbove } = await tab.run(() => {
    const lines = [...document.querySelector(".chart").querySelectorAll(".line")];
    const along = (line) => Array.from({ length: 400 }, (_, i) => line.getPointAtLength((line.getTotalLength() * i) / 399));
    const ideal = along(lines.at(-1));
    const heightAbove = (point) => (ideal.find((other) => other.x >= point.x)?.y ?? 0) - point.y;
    return { styles: lines.map((line) => line.getAttribute("style")), mostAbove: Math.max(...along(lines[0]).map(heightAbove)) };
  });
  assert.equal(new Set(styles).size, 11);
  assert.ok(mostAbove < 3, `a line is ${mostAbove} pixels above linear`);
  assert.match(await pageText(tab), /v9 \(lies on base\).*The baseline is base/);
}

// The run lasts four intervals and a thousandth.
async function aSliverOfAnIntervalIsLeftOut(tab) {
  await tab.open("sliver.html");
  const tips = (await texts(tab, ".chart title")).filter((tip) => tip.startsWith("base, from"));
  assert.deepEqual(tips.map((tip) => Math.round(Number(tip.split(": ")[1].replaceAll(",", "")) / 1e4)), [100, 100, 100, 100]);
}

async function aKernelsTableLeadsWithItsLockAndTheNextStep(tab) {
  await tab.open("kernel.html");
  assert.ok((await texts(tab, "h1"))[0].includes(`${(await lockNames(tab))[0]} is the most waited-for`));
  assert.match(await pageText(tab), /faddr2line pool.ko pool_get\+0x10\/0x80.*Next step.*smpsim convert/);
  await tab.open("perf.html");
  assert.match(await pageText(tab), /perf sees only waits/);
  await tab.open("mutrace.html");
  assert.match(await pageText(tab), /A mutex's number is mutrace's/);
  await tab.open("all.html");
  assert.match(await pageText(tab), /Side by side.*the baseline/);
}

async function figuresHaveABaselineAndOneUnit(tab) {
  await tab.open("advice.html");
  assert.ok(!(await texts(tab, "th")).includes("Speed-up"));
  await tab.open("explanation.html");
  assert.doesNotMatch((await texts(tab, "header"))[0] + (await pageText(tab)), /\d steps|-0%/);
  assert.match(await pageText(tab), /A share below 0 means/);
}

async function theSourceAndTheSettingsAreAtHand(tab) {
  await tab.open("lines.html");
  assert.deepEqual(await texts(tab, ".facts strong"), ["The cache line “hits”"]);
  assert.match((await texts(tab, ".facts"))[0], /used most in count \(app.c:7\)/);
  await tab.open("serial.html");
  await tabTo(tab, () => document.activeElement.tagName === "CODE");
  assert.equal(await tab.run(() => getSelection().toString()), "--set 'workload.spread=load (app.c:12)'");
  assert.ok(await tab.run(() => [...document.querySelectorAll("code span")].every((part) => part.offsetHeight < 30)));
}

async function aSearchPutsTheExactNameFirstAndStaysShort(tab) {
  await tab.open("many.html");
  await click(tab, "#locks th button", "Lock");
  await click(tab, "#locks th button", "Lock");
  await tab.run(() => document.querySelector(".more").click());
  assert.equal(await tab.run(() => document.activeElement.textContent), (await lockNames(tab))[50]);
  await tab.open("kernel.html");
  await tab.back();
  assert.equal((await lockNames(tab)).length, 200);
  await search(tab, "lock1");
  assert.equal((await lockNames(tab))[0], "lock1");
  assert.equal((await lockNames(tab)).length, 50);
}

async function oneMenuServesTheVariants(tab) {
  await tab.open("variants.html");
  assert.equal((await texts(tab, "label")).filter((label) => label.startsWith("Variant")).length, 1);
}

async function aDoubtHasAShortHeadingAndThenItsNextStep(tab) {
  await tab.open("doubtful.html");
  assert.deepEqual(await texts(tab, "h1"), ["doubtful: smpsim cannot tell how this scales."]);
  assert.match((await texts(tab, ".lead"))[0], /^Next, /);
  assert.deepEqual(await texts(tab, ".warning"), []);
}

async function serialWorkAndMemoryAreDrawn(tab) {
  await tab.open("serial.html");
  assert.deepEqual(await texts(tab, ".frame"), ["main (app.c:40)", "load (app.c:12)"]);
  assert.match(await pageText(tab), /The run on 4 CPUs/);
  await tab.open("memory.html");
  assert.match(await pageText(tab), /Memory bandwidth.*gives 10 in all.*memory's ceiling/);
}

async function main() {
  const tab = await openTab(process.argv[2]);
  for (const test of [sortsSearchesAndOpens, anotherRunKeepsTheView, backRestoresTheMenusAndTheirFigures, theKeyboardReachesEverything,
    aPhoneLosesNoFigure, everySortHasOnlyRealFigures, itLeadsWithConfidenceAndTheLimit, linesStayApartAndBelowLinear, aSliverOfAnIntervalIsLeftOut,
    aKernelsTableLeadsWithItsLockAndTheNextStep, figuresHaveABaselineAndOneUnit, theSourceAndTheSettingsAreAtHand,
    aSearchPutsTheExactNameFirstAndStaysShort, oneMenuServesTheVariants, aDoubtHasAShortHeadingAndThenItsNextStep, serialWorkAndMemoryAreDrawn]) {
    try {
      await tab.resize(1100);
      await test(tab);
      assert.deepEqual(tab.complaints.splice(0), []);
    } catch (problem) {
      console.error(`${test.name}: ${problem.stack}`, tab.complaints.splice(0));
      process.exitCode = 1;
    }
  }
  await tab.close();
}

main();
