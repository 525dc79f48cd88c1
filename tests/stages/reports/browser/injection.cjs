// hostile.jsonl has markup wherever it can have text.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");
const { assertChosen, open, share, texts } = require("./support.cjs");

test("markup stays text on the page, in a search and in the address", async () => {
  const page = await open(readFileSync("hostile.jsonl", "utf8"));
  const markup = "EVIL</pre></script><img src=x";
  await page.focus("canvas");
  for (const place of [".project", ".card code", ".detail", "#tests code", "#slowest code", "li", "#timeline code"]) {
    assert.ok((await texts(page, place))[0].includes(markup), place);
  }
  await page.keyboard.press("Enter");
  await assertChosen(await share(page), (await texts(page, "#timeline code"))[0]);

  await page.fill("#search", "<img [a](b) **c**");
  const shared = await share(page);
  assert.deepEqual((await texts(shared, "mark")).slice(0, 3), ["<img", "[a](b)", "**c**"]);
  for (const one of [page, shared]) {
    assert.equal(await one.locator("img, a[href]:not([href^='#'])").count(), 0);
    assert.equal(await one.locator("script").count(), 2);
  }
});
