// The run, as mod.rs writes it into the page.

/**
 * @typedef {object} Test
 * @property {string} id
 * @property {string} key Its name in an address: the id, numbered if tests share it.
 * @property {string} state
 * @property {boolean} isNew
 * @property {?number} ms
 * @property {string} history A state for each earlier run.
 * @property {string} text Its message, or else its output.
 * @property {HTMLDetailsElement} [card]
 */

/** @typedef {[row: number, attempt: number, state: string, start: number, ms: number]} BarData */

/** In the order in which tests are listed. `counts` are those of the header that include the state.
 * @type {Record<string, {badge: string, name: string, ink: string, counts: string[]}>} */
export const STATES = {
  e: { badge: "ERROR", name: "errored", ink: "bad", counts: ["failed"] },
  f: { badge: "FAIL", name: "failed", ink: "bad", counts: ["failed"] },
  x: { badge: "FLAKY", name: "flaky", ink: "bad", counts: ["failed", "flaky"] },
  k: { badge: "FLAKY", name: "flaky", ink: "warn", counts: ["passed", "flaky"] },
  n: { badge: "NOT RUN", name: "not run", ink: "warn", counts: ["not run"] },
  p: { badge: "PASS", name: "passed", ink: "good", counts: ["passed"] },
  s: { badge: "SKIP", name: "skipped", ink: "dim", counts: ["skipped"] },
};

/** @type {[[string, string, boolean, ?number, string, string][], {name: string, tracks: BarData[][]}[]]} */
export const [rows, lanes] = JSON.parse(document.querySelector("#data")?.textContent ?? "");

/** @type {Map<string, Test>} */
export const byKey = new Map();

/** @type {Map<string, number>} */
const namesakes = new Map();

/** @param {(typeof rows)[number]} row @returns {Test} */
function register([id, state, isNew, ms, history, text]) {
  let [key, count] = [id, namesakes.get(id) ?? 1];
  while (byKey.has(key)) key = `${id} (${++count})`;
  if (count > 1) namesakes.set(id, count);
  const test = { id, key, state, isNew, ms, history, text };
  byKey.set(key, test);
  return test;
}

/** In the order of the run. */
export const tests = rows.map(register);

/** All that has a card, in the order of the page. A suite error passes for a test here. */
export const failures = [...document.querySelectorAll("details")].map((card) => {
  const title = card.querySelector("code")?.textContent ?? "";
  const test = card.dataset.row ? tests[Number(card.dataset.row)] : register([title, "e", false, null, "", ""]);
  return Object.assign(test, { card });
});

/** @param {Test} test @param {string} filter A button's value, or "" for none. */
export function passesFilter(test, filter) {
  return filter === "" || (filter === "new" ? test.isNew : STATES[test.state].counts.includes(filter));
}

/** As words.rs writes it. @param {?number} ms */
export function duration(ms) {
  if (ms === null) return "";
  if (ms < 999.5) return ms < 1 ? "<1 ms" : `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  return ms < 59_950 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}
