import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { total } from "./cart.mjs";

describe("total", () => {
  it("is nothing for an empty cart", () => assert.equal(total([]), 0));
  it("adds the prices", () => assert.equal(total([250, 200]), 450));
});
