// What browser.sh does in a report, as a user would.

const all = (selector) => [...document.querySelectorAll(selector)];
const lockNames = () => all("tr.lock td:first-child").map((cell) => cell.textContent);
const clickHeading = (title) => all("#locks th button").find((button) => button.textContent === title).click();

function expect(isTrue, what) {
  if (!isTrue) throw new Error(`expected ${what}`);
}

function sortsAndOpens() {
  expect(all("h1")[0].textContent.startsWith("<b>&amp;: speed-up"), "the verdict first");
  expect(lockNames()[0] === "<\/script>", "the most waited-for lock first");
  clickHeading("Held");
  expect(lockNames().slice(0, 4).join(" ") === '<\/script> ロック a,"b" =1+1', "the longest holds first");
  all("tr.lock")[0].click();
  const details = all("tr.detail")[0].textContent;
  expect(["Holds", "Waits", "Call sites", "Encloses", "<img src=x"].every((part) => details.includes(part)), "its details");
  expect(all("img, b").length === 0, "no element from a name");
  clickHeading("Held");
  expect(lockNames()[0].startsWith("lock"), "the shortest holds first");
  const search = all("input")[0];
  search.value = "lock4000";
  search.dispatchEvent(new Event("input"));
  expect(lockNames().join() === "lock4000", "the one lock that was sought");
}

function opensEveryRun() {
  for (const select of all("select")) {
    for (let i = 0; i < select.length; i++) {
      select.selectedIndex = i;
      select.dispatchEvent(new Event("change"));
      all("tr.lock").slice(0, 3).forEach((row) => row.click());
    }
  }
  expect(lockNames().length > 0, "locks");
}

function report(check) {
  try {
    check();
    expect(!/NaN|undefined|\[object/.test(all("main")[0].innerHTML), "no unknown figure shown as such");
    expect(document.documentElement.scrollWidth <= window.innerWidth, "the page to fit its window");
    document.body.dataset.outcome = "passed";
  } catch (problem) {
    document.body.dataset.outcome = problem.message;
  }
}
