local cart = require("cart")

describe("total", function()
  it("is nothing for an empty cart", function()
    assert.equal(0, cart.total({}))
  end)

  it("counts each item #arithmetic", function()
    assert.equal(700, cart.total({ { price = 250, count = 2 }, { price = 200 } }))
  end)

  it("refuses a negative price", function()
    assert.error_matches(function() cart.total({ { price = -1 } }) end, "negative")
  end)
end)
