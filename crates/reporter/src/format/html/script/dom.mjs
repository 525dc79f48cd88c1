// Finding and making elements, and the address that holds the view.

/** An element of page.html, which knows its kind.
 * @param {string} selector @param {ParentNode} within @returns {any} */
export const find = (selector, within = document) => within.querySelector(selector);

/** @param {string} selector @param {ParentNode} within @returns {any[]} */
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Text only ever enters the page through here, as text.
 * @param {string} tag @param {string} className @param {...(Node | string)} children @returns {any} */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** The search, the filter, and the test or the section to show. Each may be "".
 * @typedef {{q: string, only: string, test: string, section: string}} View */

/** @returns {View} */
export function currentView() {
  const hash = location.hash.slice(1);
  const given = new URLSearchParams(hash.includes("=") ? hash : { section: hash });
  const [q, only, test, section] = ["q", "only", "test", "section"].map((name) => given.get(name) ?? "");
  return { q, only, test, section };
}

/** The address of the current search and filter, with some changes. @param {Partial<View>} changes */
export function address(changes) {
  const view = Object.entries({ ...currentView(), test: "", section: "", ...changes });
  return `#${new URLSearchParams(view.filter(([, value]) => value !== ""))}`;
}
