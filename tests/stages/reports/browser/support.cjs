// Opens reports in Chromium, for the tests in this folder.
const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const { after, afterEach } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @import { Locator, Page } from "playwright-core" */

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const launched = chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

/** Errors, and requests for anything but the page. @type {string[]} */
const troubles = [];
let reports = 0;

afterEach(async () => {
  for (const context of (await launched).contexts()) await context.close();
  assert.deepEqual(troubles.splice(0), []);
});
after(async () => (await launched).close());

/** @param {string} input Events, or a log for `verdikt parse`. @param {object} options For Playwright's context. */
async function open(input, options = {}) {
  const file = `report-${++reports}.html`;
  const command = input.startsWith("{") ? ["verdikt-reporter"] : ["verdikt", "parse"];
  spawnSync(command[0], [...command.slice(1), `--out=html=${file}`], { input, stdio: ["pipe", "ignore", "inherit"] });
  const context = await (await launched).newContext({ viewport: { width: 1100, height: 700 }, ...options });
  context.on("weberror", (error) => troubles.push(error.error().message));
  context.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
  context.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
  const page = await context.newPage();
  await page.goto(pathToFileURL(file).href);
  return page;
}

/** The same address in a new tab. @param {Page} page */
async function share(page) {
  const other = await page.context().newPage();
  await other.goto(await page.evaluate(() => location.href));
  return other;
}

/** A whole run around these events, which are results unless they say otherwise.
 * @param {object[]} events @param {object} start */
function run(events, start = {}) {
  const middle = events.map((event) => ({ event: "test-end", ns: "ns", outcome: "passed", ...event }));
  const all = [{ event: "run-start", protocol: 1, ...start }, ...middle, { event: "run-end" }];
  return all.map((event) => `${JSON.stringify(event)}\n`).join("");
}

/** @template T @param {number} length @param {(n: number) => T} make */
const times = (length, make) => Array.from({ length }, (_, n) => make(n));

/** The text of each match that is shown. @param {Page} page @param {string} selector */
const texts = (page, selector) =>
  page.$$eval(selector, (found) => found.filter((one) => one.checkVisibility()).map((one) => one.textContent));

/** Whether it is on the screen, with nothing over it. @param {Locator} locator */
const isInView = (locator) =>
  locator.first().evaluate((one) => {
    const [{ x, y, width, height }] = one.getClientRects();
    return one.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

/** Asserts that the page has gone to this test. @param {Page} page @param {string} id */
async function assertChosen(page, id) {
  const title = page.locator(".chosen code").first();
  assert.equal(await title.textContent(), id);
  assert.ok(await isInView(title), `${id} is out of view`);
  assert.equal(await page.locator(".chosen :focus").count(), 1);
}

module.exports = { assertChosen, isInView, open, run, share, texts, times };
