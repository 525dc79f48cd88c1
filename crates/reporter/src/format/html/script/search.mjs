// Matching the words of a search, and marking them.

import { element, findAll } from "./dom.mjs";

/** @import { Test } from "./data.mjs" */

/** In one piece of text. More would take long, and show nothing more. */
const MOST_MARKS = 100;

export class Search {
  /** @param {string} query */
  constructor(query) {
    const words = query.split(/\s+/).filter(Boolean).sort((a, b) => b.length - a.length);
    const patterns = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.words = patterns.map((pattern) => new RegExp(pattern, "iu"));
    this.anyWord = words.length > 0 ? new RegExp(patterns.join("|"), "giu") : null;
  }

  /** Whether the test has every word. @param {Test} test */
  matches({ id, text, card }) {
    if (!this.anyWord) return true;
    const detail = card?.querySelector(".detail")?.textContent ?? "";
    return this.words.every((word) => word.test(id) || word.test(text) || word.test(detail));
  }

  /** Marks the words in a card or a row, and opens it if that hides any. @param {HTMLElement} item */
  mark(item) {
    for (const old of findAll("mark", item)) old.replaceWith(old.textContent);
    item.normalize();
    if (!this.anyWord) return;
    for (const part of findAll(".text", item)) markMatches(part, this.anyWord);
    if (item.querySelector(".detail mark")) item.toggleAttribute("open", true);
  }
}

/** A match may span several nodes, as the words of a diff do.
 * @param {HTMLElement} part @param {RegExp} pattern */
function markMatches(part, pattern) {
  const matches = [];
  for (const match of (part.textContent ?? "").matchAll(pattern)) {
    if (matches.push([match.index, match.index + match[0].length]) === MOST_MARKS) break;
  }
  const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
  const ranges = [];
  for (let offset = 0; matches.length > 0 && walker.nextNode(); ) {
    const node = /** @type {Text} */ (walker.currentNode);
    for (const [from, to] of matches.filter(([from, to]) => from < offset + node.length && to > offset)) {
      ranges.push({ node, from: Math.max(from - offset, 0), to: Math.min(to - offset, node.length) });
    }
    offset += node.length;
  }
  // The last first, so that splitting a node leaves the other offsets as they are.
  for (const { node, from, to } of ranges.reverse()) {
    node.splitText(to);
    const word = node.splitText(from);
    word.replaceWith(element("mark", "", word.data));
  }
}
