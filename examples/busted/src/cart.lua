local cart = {}

---@param items { price: integer, count: integer? }[]
---@return integer cents
function cart.total(items)
  local total = 0
  for _, item in ipairs(items) do
    assert(item.price >= 0, "a price cannot be negative")
    total = total + item.price * (item.count or 1)
  end
  return total
end

return cart
