// The header, the lists, the search and the address.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { basename } = require("node:path");
const { test } = require("node:test");
const { assertChosen, isInView, open, run, share, texts, times } = require("./support.cjs");

const shop = readFileSync("run.jsonl", "utf8");
const inCart = (/** @type {string[]} */ vars) => vars.map((name) => `cart-test/${name}`);
const CARDS = ".card summary code";
const ROWS = "#tests code";

test("names the project and the commit, and has new failures first, even without scripts", async () => {
  const page = await open(shop, { javaScriptEnabled: false });
  assert.deepEqual(await texts(page, "h1, .project"), ["FAILED", `${basename(process.cwd())} at 0123456789`]);
  assert.deepEqual(await texts(page, CARDS), inCart(["refund", "checkout!", "summary", "gateway"]));
  assert.deepEqual(await texts(page, "#slowest code"), inCart(["gateway", "summary", "total", "checkout!", "refund"]));
  assert.deepEqual(await texts(page, ".mark"), ["gold", "basic", "900", "950"]);
});

test("each filter has the header's count, and lists that many tests", async () => {
  for (const events of [shop, shop.replace('"protocol":1', '"protocol":1,"flaky-fails":true')]) {
    const page = await open(events);
    const [fresh, ...filters] = await texts(page, "#filters button");
    assert.deepEqual(filters, await texts(page, ".tally span"));
    for (const name of [...filters, fresh]) {
      await page.getByRole("button", { name }).press("Enter");
      assert.equal((await texts(page, ROWS)).length, parseInt(name), name);
    }
    assert.deepEqual((await texts(await share(page), CARDS)).slice(0, 2), inCart(["refund", "checkout!"]));
  }
});

test("history tells a flaky pass from a clean one", async () => {
  const page = await open(run([{ var: "a", history: ["passed", "passed", "failed"], "flaky-history": [1] }]));
  assert.equal(await page.getAttribute(".history", "title"), "Earlier runs, oldest first: passed, flaky, failed");
});

test("the address holds the failure, the open row, the section and the search", async () => {
  const page = await open(shop);
  await page.click("#tests a:has-text('summary')");
  await assertChosen(page, "cart-test/summary");
  await page.reload();
  await assertChosen(page, "cart-test/summary");

  await page.click("#tests summary:has-text('total')");
  const withRow = await share(page);
  await assertChosen(withRow, "cart-test/total");
  assert.deepEqual(await texts(withRow, ".chosen pre"), ["totting up\n"]);

  for (const section of ["Timeline", "Failures", "Failures"]) {
    await page.evaluate(() => scrollBy(0, 400));
    await page.click(`nav a:text('${section}')`);
    assert.ok(await isInView(page.locator(`#${section.toLowerCase()} h2`)), section);
  }
  await page.goBack();
  assert.ok(await isInView((await share(page)).locator("#timeline h2")));

  await page.fill("#search", "ORDER refunding");
  await page.reload();
  assert.equal(await page.inputValue("#search"), "ORDER refunding");
  assert.deepEqual(await texts(page, CARDS), inCart(["refund"]));
});

test("tests with one id have an address each", async () => {
  const page = await open(run(["first", "second"].map((output) => ({ var: "a", outcome: "failed", output }))));
  await page.locator(".card footer a").last().click();
  assert.deepEqual(await texts(await share(page), ".chosen .detail"), ["second\n"]);
});

test("a search shows its match, marked, wherever the reader was", async () => {
  const output = `${"noise\n".repeat(300)}a needle\n`;
  const assertions = [{ type: "fail", expected: "the total is 900 cents", actual: "the total is 950 cents" }];
  const others = times(150, (n) => ({ var: `t${n}` }));
  const page = await open(run([...others, { var: "loud", output }, { var: "sum", outcome: "failed", assertions }]));
  for (const query of ["t1", "NEEDLE", "950"]) {
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    await page.keyboard.press("/");
    await page.fill("#search", query);
    assert.equal((await texts(page, "mark"))[0], query.toLowerCase());
    assert.ok(await isInView(page.locator("mark")), query);
  }
  await page.fill("#search", "nowhere");
  assert.deepEqual(await texts(page, "#nothing, h2"), ["No test matches."]);
  await page.fill("#search", "");
  assert.deepEqual(await texts(page, "mark"), []);
});

test("one action copies the rerun command, and nothing else", async () => {
  const page = await open(shop, { permissions: ["clipboard-read"] });
  const copied = () => page.evaluate(() => navigator.clipboard.readText());
  const buttons = page.locator(".card button");
  await buttons.nth(0).click();
  assert.equal(await copied(), "verdikt --var cart-test/refund");
  await buttons.nth(1).press("Enter");
  assert.equal(await copied(), "verdikt --var 'cart-test/checkout!'");
  await page.locator(".detail").first().selectText();
  assert.doesNotMatch(await page.evaluate(() => String(getSelection())), /│|expected/);
});

test("long ids and errors wrap, and use the width of a phone", async () => {
  const assertions = [{ type: "fail", message: "y".repeat(500) }];
  const long = { var: "x".repeat(97), outcome: "failed", ms: 5, history: times(10, () => "passed"), assertions };
  const page = await open(run([long]), { viewport: { width: 360, height: 700 } });
  const overflowing = (/** @type {Element[]} */ all) => all.filter((one) => one.scrollWidth > one.clientWidth).length;
  assert.equal(await page.$$eval("html, .card, .detail, .row", overflowing), 0);
  const widths = await page.$$eval("code, .detail > div", (all) => all.map((one) => one.clientWidth));
  assert.deepEqual(widths.map((width) => width > 280), [true, true, true, true]);
});

test("all text has the contrast that WCAG AA asks for, in light and dark", async () => {
  const page = await open(shop);
  await page.fill("#search", "cart");
  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    assert.deepEqual(await page.$$eval("body *", faintTexts), [], colorScheme);
  }
  assert.equal(backgrounds.size, 2);
});

/** Runs in the page. @param {Element[]} all */
function faintTexts(all) {
  const luminance = (/** @type {string} */ colour) => {
    const channels = colour.match(/\d+/g).map((value) => Number(value) / 255);
    const [r, g, b] = channels.map((one) => (one <= 0.04045 ? one / 12.92 : ((one + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (/** @type {Element} */ one) => {
    const colour = getComputedStyle(one).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(one.parentElement) : colour;
  };
  const isFaint = (/** @type {Element} */ one) => {
    const pair = [getComputedStyle(one).color, behind(one)].map((colour) => luminance(colour) + 0.05);
    return Math.max(...pair) / Math.min(...pair) < 4.5;
  };
  const shown = all.filter((one) => one.textContent && one.checkVisibility());
  return shown.filter(isFaint).map((one) => one.outerHTML.slice(0, 80));
}

test("the keyboard reaches every control, in order", async () => {
  const page = await open(shop);
  const controls = await page.$$("input, a, button, summary, canvas");
  for (const control of controls) {
    if (!(await control.isVisible())) continue;
    await page.keyboard.press("Tab");
    assert.equal(await control.evaluate((one) => one === document.activeElement || one.outerHTML), true);
  }
});

test("50,000 tests are paged and all searched, and the keyboard goes on from a new page", async () => {
  const page = await open(run(times(50_000, (n) => ({ var: `t${n}`, outcome: n % 100 ? "passed" : "failed" }))));
  assert.deepEqual([(await texts(page, CARDS)).length, (await texts(page, ROWS)).length], [100, 100]);
  await page.press("#failures > button", "Enter");
  assert.deepEqual(await texts(page, ":focus code"), ["ns/t10000"]);
  await page.keyboard.press("Tab");
  assert.deepEqual(await texts(page, ":focus code"), ["ns/t10100"]);
  await page.fill("#search", "t49900");
  assert.deepEqual(await texts(page, `${CARDS}, ${ROWS}`), ["ns/t49900", "ns/t49900"]);
});
