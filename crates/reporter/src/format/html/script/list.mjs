// The cards and the rows, a page at a time.

import { STATES, duration } from "./data.mjs";
import { address, element, find } from "./dom.mjs";

/** @import { Test } from "./data.mjs" */
/** @import { Search } from "./search.mjs" */

const PAGE = 100;

/** What takes the keyboard's focus for a card or a row. @param {HTMLElement} item @returns {HTMLElement} */
export const headOf = (item) => find("summary, .head", item);

export class List {
  /** @type {Map<Test, HTMLElement>} */
  #shown = new Map();

  /** @param {HTMLElement} section @param {Test[]} all @param {(test: Test) => HTMLElement} render */
  constructor(section, all, render) {
    this.section = section;
    this.all = all;
    this.render = render;
  }

  /** Shows the first page of these tests, and another whenever the button is pressed.
   * @param {Test[]} found @param {Search} search */
  show(found, search) {
    const [items, button] = [find(".items", this.section), find(":scope > button", this.section)];
    let count = 0;
    const addPage = () => {
      const page = found.slice(count, (count += PAGE)).map((test) => this.#item(test, search));
      items.append(...page);
      button.hidden = count >= found.length;
      button.textContent = `Show more (${found.length - count} left)`;
      return page;
    };
    this.#shown.clear();
    items.replaceChildren();
    addPage();
    button.onclick = () => headOf(addPage()[0]).focus();
    const total = this.all.length;
    find("h2 output", this.section).value = found.length === total ? total : `${found.length} of ${total}`;
    this.section.hidden = found.length === 0;
  }

  /** A test's card or row. One from a later page comes first until that page is shown.
   * @param {Test} test @param {Search} search */
  reveal(test, search) {
    const item = this.#item(test, search);
    if (!item.isConnected) find(".items", this.section).prepend(item);
    this.section.hidden = false;
    return item;
  }

  /** @param {Test} test @param {Search} search */
  #item(test, search) {
    const item = this.#shown.get(test) ?? this.render(test);
    this.#shown.set(test, item);
    item.dataset.key = test.key;
    search.mark(item);
    return item;
  }
}

/** A row leads to its test's card, or else opens to its output. @param {Test} test */
export function renderRow(test) {
  const { badge, ink } = STATES[test.state];
  const head = [
    element("b", `badge ${ink}`, badge),
    element("code", "text", test.id),
    test.isNew ? element("small", "warn", "new") : "",
    renderHistory(test),
    element("span", "time", duration(test.ms)),
  ];
  if (test.card) {
    return element("div", "row", linkTo(test, "head", ...head, element("span", "message text dim", test.text)));
  }
  if (!test.text) return element("div", "row", Object.assign(element("div", "head", ...head), { tabIndex: -1 }));
  return element("details", "row", element("summary", "head", ...head), element("pre", "detail text", test.text));
}

/** Adds to a card what needs a script. @param {Test} test */
export function renderCard(test) {
  const card = /** @type {HTMLElement} */ (test.card);
  if (find(".history", card)) {
    find("footer a", card).href = address({ test: test.key });
    return card;
  }
  find("summary", card).append(renderHistory(test));
  const command = find(".rerun", card);
  find("footer", card).append(command ? copyButton(command) : "", linkTo(test, "", "Link"));
  return card;
}

/** @param {Test} test @param {string} className @param {...(Node | string)} children */
function linkTo(test, className, ...children) {
  return Object.assign(element("a", className, ...children), { href: address({ test: test.key }) });
}

/** @param {Test} test */
function renderHistory({ history }) {
  const states = [...history].map((state) => STATES[state]);
  const marks = element("span", "history", ...states.map(({ ink }) => element("i", ink)));
  const title = `Earlier runs, oldest first: ${states.map(({ name }) => name).join(", ")}`;
  return history ? Object.assign(marks, { title, role: "img" }) : marks;
}

/** @param {HTMLElement} command */
function copyButton(command) {
  const button = Object.assign(element("button", "", "Copy"), { title: "Copy the command", ariaLive: "polite" });
  button.onclick = () => {
    getSelection()?.selectAllChildren(command);
    // There is no navigator.clipboard on a page that a CI server gives out over plain HTTP.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
  return button;
}
