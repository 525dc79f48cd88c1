// The timeline and the slowest tests.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { assertChosen, open, run, share, texts, times } = require("./support.cjs");

/** @import { Page } from "playwright-core" */

const TRACK_HEIGHT = 24;

/** How many tracks each lane has. @param {Page} page */
const tracks = (page) =>
  page.$$eval("#timeline li", (all, height) => all.map((one) => one.clientHeight / height), TRACK_HEIGHT);

/** Tests of 2 to 50 ms, one after another, whose results arrive five at a time.
 * @param {number} source @param {number} count */
function serial(source, count) {
  const durations = times(count, (n) => 2 + ((n * 37) % 49));
  const arrival = (/** @type {number} */ n) => durations.slice(0, n - (n % 5) + 5).reduce((sum, ms) => sum + ms);
  return durations.map((ms, n) => ({ source, var: `t${source}-${n}`, ms, "start-ms": arrival(n) - ms }));
}

test("each process has a lane, with more tracks only if it ran tests side by side", async () => {
  const starts = ["a", "b"].map((name) => ({ event: "test-start", var: name }));
  const ends = (/** @type {number} */ start) => ["a", "b"].map((name) => ({ var: name, ms: 500, "start-ms": start }));
  for (const [events, expected] of [
    [serial(1, 100), [1]],
    [[...serial(1, 50), ...serial(2, 50)], [1, 1]],
    [[...starts, ...ends(2000)], [2]],
    [[starts[0], { ...starts[0], paused: true }, starts[1], ...ends(2000)], [1]],
    [ends(100), [2]],
  ]) {
    assert.deepEqual(await tracks(await open(run(events))), expected);
  }
});

test("a log without start times has no timeline", async () => {
  const page = await open('<testsuite><testcase name="a" time="1"><failure/></testcase></testsuite>\n');
  assert.deepEqual(await texts(page, "nav a"), ["Failures", "Slowest", "Tests"]);
  assert.equal(await page.locator("canvas").count(), 0);
});

test("a slow try that failed is in the timeline and the slowest, and the keyboard reaches it", async () => {
  const page = await open(
    run([
      { source: 1, var: "quick", ms: 20, "start-ms": 0 },
      { source: 1, var: "gateway", outcome: "failed", ms: 5000, "start-ms": 20 },
      { source: 2, var: "gateway", attempt: 1, ms: 0.5, "start-ms": 5100 },
    ]),
  );
  assert.deepEqual(await texts(page, "#slowest a"), ["ns/gateway 2 tries 5.0 s", "ns/quick 20 ms"]);
  await page.focus("canvas");
  for (const [key, readout] of [
    ["ArrowRight", "FAIL ns/gateway · try 1 · 5.0 s · process 1"],
    ["Home", "PASS ns/quick · 20 ms · process 1"],
    ["ArrowDown", "FLAKY ns/gateway · try 2 · <1 ms · process 2"],
    ["f", "FAIL ns/gateway · try 1 · 5.0 s · process 1"],
  ]) {
    await page.keyboard.press(key);
    assert.deepEqual(await texts(page, "#timeline output"), [readout]);
  }
  await page.keyboard.press("Enter");
  await assertChosen(page, "ns/gateway");
  await page.click("#slowest a:has-text('quick')");
  await assertChosen(page, "ns/quick");
});

test("among 10,000 tests, each red pixel leads to its failure, and a green one to a pass", async () => {
  const outcome = (/** @type {number} */ n) => (n === 6543 ? "failed" : "passed");
  const page = await open(run(times(10_000, (n) => ({ var: `t${n}`, outcome: outcome(n), ms: 1, "start-ms": n }))));
  const findRed = () => {
    const canvas = document.querySelector("canvas");
    const { data } = canvas.getContext("2d").getImageData(0, canvas.height / 2, canvas.width, 1);
    const red = [...Array(canvas.width).keys()].filter((x) => data[4 * x] > data[4 * x + 1]);
    return red.length > 0 && red;
  };
  const red = await (await page.waitForFunction(findRed)).jsonValue();
  assert.ok(red.length >= 3, `the mark is ${red.length} pixels wide`);
  for (const x of red) {
    await page.click("canvas", { position: { x, y: TRACK_HEIGHT / 2 } });
    await assertChosen(page, "ns/t6543");
  }
  await page.click("canvas", { position: { x: red[0] + 100, y: TRACK_HEIGHT / 2 } });
  const [id] = await texts(page, ".chosen code");
  assert.match(id, /^ns\/t7\d\d\d$/);
  await assertChosen(await share(page), id);
});
