// What the reader has chosen. It is kept in the address, so Back, a reload and a link all restore it.

const choices = new URLSearchParams(location.hash.slice(1));

function remember(key, values) {
  choices.delete(key);
  for (const value of [values].flat()) choices.append(key, value);
  try {
    history.replaceState(null, "", `#${choices}`);
  } catch {
    // A sandboxed preview may not change its address. The choice then lasts until it is closed.
  }
}

window.addEventListener("hashchange", () => location.reload());

// Content that follows a menu, which is left out if it would have one item.
function withMenu({ key, title, items, labelOf, usual }, contentOf) {
  const chosen = items.find((item) => labelOf(item) === choices.get(key)) ?? usual;
  const holder = make("div", {}, contentOf(chosen));
  const change = () => {
    const item = items[select.selectedIndex];
    remember(key, labelOf(item));
    holder.replaceChildren(contentOf(item));
  };
  // The browser would restore a menu by itself, without telling the page.
  const select = make("select", { change, autocomplete: "off" }, items.map((item) => make("option", {}, labelOf(item))));
  select.selectedIndex = items.indexOf(chosen);
  return [items.length > 1 && make("div", { class: "controls" }, make("label", {}, `${title} `, select)), holder];
}
