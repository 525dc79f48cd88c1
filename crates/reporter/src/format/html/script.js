/** @typedef {"f" | "e" | "k" | "n" | "s" | "p"} State */
/** @typedef {{id: string, state: State, ms: ?number, start: ?number, history: string, text: string}} Test */

/** Each state's badge, name and colour, in the order in which tests are listed.
 * @type {Record<string, string[]>} */
const STATES = {
  e: ["ERROR", "errored", "--bad"],
  f: ["FAIL", "failed", "--bad"],
  k: ["FLAKY", "flaky", "--warn"],
  n: ["NOT RUN", "not run", "--warn"],
  p: ["PASS", "passed", "--good"],
  s: ["SKIP", "skipped", "--dim"],
};
const PAGE = 100;
const MOST_LANES = 16;
const LANE_HEIGHT = 18;

/** An element of page.html, which knows its kind.
 * @param {string} selector @param {ParentNode} within @returns {any} */
const find = (selector, within = document) => within.querySelector(selector);

/** Text only ever enters the page through here, as text.
 * @param {string} tag @param {string} className @param {...(Node | string)} children */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {?number} ms */
function duration(ms) {
  if (ms === null) return "";
  return ms < 1 ? "<1 ms" : ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** @param {HTMLElement} place @param {string} states */
function drawHistory(place, states) {
  place.replaceChildren(...[...states].map((state) => element("i", state)));
  if (states) place.title = `Earlier runs, oldest first: ${[...states].map((state) => STATES[state][1]).join(", ")}`;
  return place;
}

/** Shows a page of items, and another each time the section's button is pressed.
 * @template T @param {HTMLElement} section @param {T[]} items @param {number} total @param {(item: T) => void} show */
function paginate(section, items, total, show) {
  const button = find(":scope > button", section);
  let shown = 0;
  button.onclick = () => {
    items.slice(shown, (shown += PAGE)).forEach(show);
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${items.length - shown} left)`;
  };
  button.onclick();
  find("h2 output", section).value = items.length === total ? total : `${items.length} of ${total}`;
}

/** @param {Test} test */
function row({ id, state, ms, history, text }) {
  const badge = element("b", `badge ${state}`, STATES[state][0]);
  const past = drawHistory(element("span", "history"), history);
  const summary = element("summary", "", badge, element("code", "", id), past, element("span", "time", duration(ms)));
  return text ? element("details", "row", summary, element("pre", "", text)) : element("details", "row bare", summary);
}

/** @type {Test[]} */
const tests = JSON.parse(find("#data").textContent).map((/** @type {any} */ [id, state, ms, start, history, text]) => {
  return { id, state, ms, start, history, text };
});
const groups = Object.keys(STATES).map((state) => tests.filter((test) => test.state === state));
const listed = groups.flat();
const cards = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".card")]);
const search = find("#search");
/** @type {?State} */
let onlyState = null;

function update() {
  /** @type {string[]} */
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  /** @param {string} text */
  const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
  if (cards.length > 0) {
    for (const card of cards) card.hidden = true;
    const found = words.length > 0 ? cards.filter((card) => matches(card.textContent)) : cards;
    paginate(find("#failures"), found, cards.length, (card) => {
      const history = find(".history", card);
      drawHistory(history, history.dataset.states);
      card.hidden = false;
    });
  }
  const list = find("#tests div");
  const found = listed.filter((test) => (onlyState ?? test.state) === test.state && matches(`${test.id} ${test.text}`));
  list.replaceChildren();
  paginate(find("#tests"), found, tests.length, (test) => list.append(row(test)));
  find("#slowest")?.toggleAttribute("hidden", words.length > 0);
}

function addFilters() {
  for (const group of groups.filter((group) => group.length > 0)) {
    const { state } = group[0];
    const button = element("button", state, `${group.length} ${STATES[state][1]}`);
    button.onclick = () => {
      onlyState = onlyState === state ? null : state;
      for (const other of find("nav").children) other.ariaPressed = other === button && onlyState !== null;
      update();
    };
    find("nav").append(button);
  }
}

/** Puts each timed test in the first lane that is free. One with no start follows the one before it. */
function layOut() {
  let clock = 0;
  const bars = tests.filter((test) => test.ms !== null).map((test) => {
    const from = test.start ?? clock;
    clock = from + (test.ms ?? 0);
    return { test, from, to: clock, lane: 0 };
  });
  const end = bars.reduce((latest, bar) => Math.max(latest, bar.to), 0);
  /** @type {number[]} */
  const lanes = [];
  for (const bar of bars.sort((a, b) => a.from - b.from)) {
    // Clocks are coarse: an overlap of a millisecond is none.
    const free = lanes.findIndex((busyUntil) => busyUntil <= bar.from + 1);
    bar.lane = free >= 0 ? free : Math.min(lanes.length, MOST_LANES - 1);
    lanes[bar.lane] = Math.max(bar.to, lanes[bar.lane] ?? 0);
  }
  return { bars, end, height: lanes.length * LANE_HEIGHT + 2 };
}

function addTimeline() {
  const { bars, end, height } = layOut();
  if (end <= 0) return;
  const canvas = find("canvas");
  find("#timeline").hidden = false;
  find(".axis span:last-child").textContent = duration(end);
  canvas.style.height = `${height}px`;
  const draw = () => {
    const width = canvas.clientWidth - 2;
    Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    // Failures are drawn last, so that no pass hides one.
    for (const [state, [, , colour]] of Object.entries(STATES).reverse()) {
      pen.fillStyle = getComputedStyle(canvas).getPropertyValue(colour);
      for (const { from, to, lane } of bars.filter((bar) => bar.test.state === state)) {
        const length = Math.max(((to - from) / end) * width - 1, state === "p" ? 1 : 3);
        pen.fillRect((from / end) * width, lane * LANE_HEIGHT + 2, length, LANE_HEIGHT - 2);
      }
    }
  };
  /** @param {MouseEvent} event */
  const testAt = ({ offsetX, offsetY }) => {
    const [lane, time] = [Math.floor(offsetY / LANE_HEIGHT), (offsetX / (canvas.clientWidth - 2)) * end];
    return bars.findLast((bar) => bar.lane === lane && bar.from <= time && time <= bar.to + end / 500)?.test;
  };
  canvas.onmousemove = (/** @type {MouseEvent} */ event) => {
    const test = testAt(event);
    find(".axis output").value = test ? `${test.id} · ${duration(test.ms)}` : "";
  };
  canvas.onclick = (/** @type {MouseEvent} */ event) => {
    search.value = testAt(event)?.id ?? "";
    update();
  };
  new ResizeObserver(draw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").onchange = draw;
}

search.hidden = false;
search.oninput = update;
find("#tests").hidden = tests.length === 0;
addFilters();
update();
addTimeline();
