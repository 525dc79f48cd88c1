-- Lets the commonest assertions pass without luassert's dispatch, which takes longer than most
-- tests. A shortcut is taken only for a pass, and only once luassert has passed the same assertion.
-- Every other call, and so every failure, is luassert's own.

local namespaces = require("luassert.namespaces")
local util = require("luassert.util")

local globals, rawequal, select, type = _G, rawequal, select, type

--- The modifiers that change nothing. A negation is left to luassert, where it flips at each call of a
--- check that is kept in a variable.
local MODIFIERS = { is = true, are = true, was = true, has = true, does = true }

--- What each assertion says of its operands, or nil where only luassert can tell. They compare with
--- `==` as it does: under LuaJIT a null pointer equals nil, though it is true in a condition.
---@type table<string, fun(count: integer, a: any, b: any): boolean?>
local PREDICATES = {}

function PREDICATES.equal(count, a, b)
  if count > 1 and (rawequal(a, b) or type(a) == "string" or type(a) == "number") then
    return a == b
  end
end

function PREDICATES.same(count, a, b)
  if type(a) == "table" and type(b) == "table" then
    return util.deepcompare(a, b, true) or nil
  end
  return PREDICATES.equal(count, a, b)
end

PREDICATES.equals = PREDICATES.equal
PREDICATES.truthy = function(_, a) return a ~= false and a ~= nil end
PREDICATES.falsy = function(_, a) return a == false or a == nil end
PREDICATES["true"] = function(_, a) return a == true end
PREDICATES["false"] = function(_, a) return a == false end
for _, kind in ipairs({ "nil", "boolean", "number", "string", "table", "function" }) do
  PREDICATES[kind] = function(_, a) return type(a) == kind end
end

--- What luassert itself calls for each word.
local stock = { assertion = {}, modifier = {} }
for space, callbacks in pairs(stock) do
  for word, entry in pairs(namespaces[space]) do
    callbacks[word] = entry.callback
  end
end

---@param key any
---@return boolean whether it is made of words that a shortcut could have
local function is_plain(key)
  for token in string.gmatch(type(key) == "string" and string.lower(key) or "?", "[^_]+") do
    if not MODIFIERS[token] and not PREDICATES[token] then
      return false
    end
  end
  return true
end

--- The assertion that a luassert state names, unless the project has redefined any part of it.
---@param state table
---@return string?
local function meaning_of(state)
  local ok, keys = pcall(util.extract_keys, "assertion", rawget(state, "tokens"))
  local assertion
  for _, key in ipairs(ok and keys or {}) do
    local space = PREDICATES[key] and "assertion" or "modifier"
    if (namespaces[space][key] or {}).callback ~= stock[space][key] or PREDICATES[key] and assertion then
      return nil
    elseif not PREDICATES[key] and (not MODIFIERS[key] or namespaces.assertion[key]) then
      return nil
    end
    assertion = PREDICATES[key] and key or assertion
  end
  return assertion
end

--- Counts up whenever an assertion or modifier is registered, so that each chain is looked up again.
local generation = 0

local chain

--- A metatable that leads on to longer chains.
---@param follow fun(key: any): table luassert's state, one word further on
---@return table
local function links(follow)
  return {
    __index = function(self, key)
      if not is_plain(key) then
        return follow(key)
      end
      self[key] = chain(function() return follow(key) end)
      return self[key]
    end,
  }
end

--- Stands for a chain of words such as `assert.are.same`.
---@param replay fun(): table makes luassert's own state for those words
---@return table
function chain(replay)
  local meta = links(function(key) return replay()[key] end)
  local resolved_in, name, is_confirmed
  function meta.__call(_, ...)
    if resolved_in ~= generation then
      resolved_in, is_confirmed, name = generation, false, meaning_of(replay())
    end
    -- A project may also patch an assertion in place, or replace the `type` that luassert calls.
    local count, entry = select("#", ...), name and namespaces.assertion[name]
    local is_stock = entry and entry.callback == stock.assertion[name] and globals.type == type
    if is_stock and count > 0 and PREDICATES[name](count, ...) then
      is_confirmed = is_confirmed or pcall(replay(), ...)
      if is_confirmed then
        return ...
      end
    end
    -- A tail call, so that luassert finds the test as its caller.
    return replay()(...)
  end
  return setmetatable({}, meta)
end

---@param assert table luassert
return function(assert)
  for _, name in ipairs({ "register", "unregister" }) do
    local change = assert[name]
    assert[name] = function(...)
      generation = generation + 1
      return change(...)
    end
  end
  local meta = getmetatable(assert)
  local index = meta.__index
  meta.__index = setmetatable({}, links(function(key) return index(assert, key) end))
end
