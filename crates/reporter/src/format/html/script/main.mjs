// Shows the view that the address holds, and keeps the address up to date.

import { STATES, byKey, failures, lanes, passesFilter, tests } from "./data.mjs";
import { address, currentView, find, findAll } from "./dom.mjs";
import { List, headOf, renderCard, renderRow } from "./list.mjs";
import { Search } from "./search.mjs";
import { Timeline } from "./timeline.mjs";

/** @import { View } from "./dom.mjs" */

const order = Object.keys(STATES);
const sorted = tests.toSorted(
  (a, b) => Number(b.isNew) - Number(a.isNew) || order.indexOf(a.state) - order.indexOf(b.state),
);
const rowList = new List(find("#tests"), sorted, renderRow);
const cardList = failures.length > 0 ? new List(find("#failures"), failures, renderCard) : null;
const box = find("#search");
const sectionLinks = findAll("nav a").map((link) => ({ link, section: find(link.hash) }));
let search = new Search("");

/** The address of the search and the filter that the lists show. */
let listed = "";

function showLists() {
  if (listed === address({})) return;
  listed = address({});
  const { q, only } = currentView();
  if (box.value !== q) box.value = q;
  search = new Search(q);
  for (const list of [cardList, rowList]) {
    list?.show(list.all.filter((test) => passesFilter(test, only) && search.matches(test)), search);
  }
  const isNarrowed = search.words.length > 0 || only !== "";
  for (const overview of findAll("#timeline, #slowest")) overview.hidden = isNarrowed;
  for (const button of findAll("#filters button")) button.ariaPressed = button.value === only;
  for (const { link, section } of sectionLinks) {
    Object.assign(link, { hidden: section.hidden, href: address({ section: section.id }) });
  }
  find("#nothing").textContent = isNarrowed && !find(".items > *") ? "No test matches." : "";
}

/** Scrolls to the first match, and each long output to its own. */
function showMatches() {
  const matches = findAll(".items > *").map((item) => find(".detail mark", item));
  for (const match of matches) match?.scrollIntoView({ block: "nearest" });
  // As high up as shows the match: with the filters if they fit, so that the page does not jump.
  scrollTo(0, 0);
  const first = find(".items > *");
  const match = first && (find(".detail mark", first) ?? headOf(first));
  if (match?.getBoundingClientRect().bottom > innerHeight) match.scrollIntoView({ block: "center" });
}

function showAddress() {
  showLists();
  const view = currentView();
  const test = byKey.get(view.test);
  const item = test && (test.card ? cardList : rowList)?.reveal(test, search);
  const place = item ?? sectionLinks.find(({ section }) => section.id === view.section)?.section;
  find(".chosen")?.classList.remove("chosen");
  item?.classList.add("chosen");
  item?.toggleAttribute("open", true);
  // Otherwise a reload would scroll to where the reader was on a page with other cards open.
  history.scrollRestoration = place ? "manual" : "auto";
  if (place) {
    place.scrollIntoView();
    (item ? headOf(item) : place).focus({ preventScroll: true });
  } else if (view.q) {
    showMatches();
  }
}

/** Changes the address without adding to the browser's history. @param {Partial<View>} changes */
function remember(changes) {
  history.replaceState(null, "", address(changes));
  history.scrollRestoration = changes.test ? "manual" : "auto";
}

box.oninput = () => {
  remember({ q: box.value });
  showLists();
  showMatches();
};

for (const button of findAll("#filters button")) {
  button.onclick = () => {
    remember({ only: currentView().only === button.value ? "" : button.value });
    showLists();
  };
}

// The `toggle` event would not do: it also fires for what a search opens.
addEventListener("click", ({ target }) => {
  const item = /** @type {any} */ (target).closest("summary")?.parentElement;
  if (item && !item.open) remember({ test: item.dataset.key });
  else if (item?.dataset.key === currentView().test) remember({});
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === box) return;
  event.preventDefault();
  box.focus({ preventScroll: true });
});

// Unlike `hashchange`, this also fires for a link to the address that the page already has.
addEventListener("popstate", showAddress);

for (const link of findAll("#slowest a")) {
  link.href = address({ q: "", only: "", test: tests[link.dataset.row].key });
}
box.hidden = find("#filters").hidden = false;
if (lanes.length > 0) new Timeline(find("#timeline"));
showAddress();
