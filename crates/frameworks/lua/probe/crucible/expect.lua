-- `expect`, and an `assert` that has the same functions. They throw strings, as Crucible's do.

local guard = import("harness/guard")

local expect = {}

---@param value any
---@return string
local function shown(value)
  return import("harness/show").value(value)
end

--- Throws from the place of the check's caller.
---@param text string
---@param mismatch Mismatch
---@param note any real suites pass one after the check's own arguments
local function fail(text, mismatch, note)
  mismatch.message = type(note) == "string" and note or mismatch.message
  local _, placed = pcall(error, text, 4)
  error(guard.failure(placed, mismatch), 0)
end

---@param expected any
---@param actual any
---@return string text, Mismatch
local function unequal(expected, actual)
  local text = "Expected: " .. shown(expected) .. "\nActual: " .. shown(actual)
  return text, { expected = { value = expected }, actual = { value = actual } }
end

---@type fun(expected: any, actual: any, note: string?)
function expect.equal(expected, actual, note)
  if expected ~= actual then
    local text, mismatch = unequal(expected, actual)
    fail(text, mismatch, note)
  end
end

expect.equals = expect.equal

---@type fun(expected: any, actual: any, note: string?)
function expect.deep_equal(expected, actual, note)
  local missing, extra = import("harness/show").difference({ expected }, { actual })
  if missing or extra then
    local text, mismatch = unequal(expected, actual)
    fail(text, mismatch, note)
  end
end

---@param name string
---@param wanted string
---@param holds fun(value: any): any
---@param describe fun(value: any): string
local function define(name, wanted, holds, describe)
  expect[name] = function(value, note)
    if not holds(value) then
      local mismatch = { expected = { text = wanted }, actual = { value = value } }
      fail(("Expected %s, got: %s"):format(wanted, describe(value)), mismatch, note)
    end
  end
end

define("truthy", "truthy value", function(value) return value end, shown)
define("falsy", "falsy value", function(value) return not value end, shown)
define("is_nil", "nil", function(value) return value == nil end, shown)
define("is_not_nil", "a non-nil value", function(value) return value ~= nil end, shown)
for _, kind in ipairs({ "string", "number", "table", "function" }) do
  define("is_" .. kind, kind, function(value) return type(value) == kind end, type)
end

---@type fun(body: function, part: string?, note: string?)
function expect.has_error(body, part, note)
  -- Calling a misspelt name also raises, which would pass for the error that is wanted.
  if type(body) ~= "function" and not (debug.getmetatable(body) or {}).__call then
    error("has_error() needs a function, got " .. type(body), 2)
  end
  local ok, thrown = pcall(body)
  local wanted = part and "an error containing " .. shown(part) or "an error"
  if ok then
    local mismatch = { expected = { text = wanted }, actual = { text = "no error" } }
    fail("Expected " .. wanted .. ", but the function succeeded", mismatch, note)
  elseif part and not tostring(thrown):find(part, 1, true) then
    local mismatch = { expected = { text = wanted }, actual = { value = thrown } }
    fail("Expected " .. wanted .. ", got: " .. tostring(thrown), mismatch, note)
  end
end

local assert = setmetatable(copy(expect), {
  __call = function(_, ...)
    if ... then
      return ...
    end
    local _, message = ...
    error(guard.failure(message == nil and "assertion failed!" or message, { only_in_tests = true }), 0)
  end,
})

return { expect = expect, assert = assert }
