-- Loads the project's luassert, and learns from it what a failed assertion compared.

local guard = import("harness/guard")
local scope = import("busted/scope")

local FAILURE = { __type = "failure", __tostring = function(failure) return tostring(failure.message) end }
local SILENT_FAILURE = { __type = "failure" }

--- For luassert's messages that are about the actual and then the expected value: whether those
--- two say it all, and else what the assertion wanted.
local COMPARISONS = {
  ["assertion.same.positive"] = true,
  ["assertion.equals.positive"] = true,
  ["assertion.matches.positive"] = "the string does not match the pattern",
  ["assertion.near.positive"] = "the numbers are not near",
  ["assertion.error.positive"] = "wrong error",
  ["assertion.called_with.positive"] = "never called with these arguments",
  ["assertion.returned_with.positive"] = "never returned these values",
}
--- Those that are about one value.
local CHECKS = { ["assertion.truthy.positive"] = "a truthy value", ["assertion.falsy.positive"] = "a falsy value" }

local MOST_ENTRIES = 2000

--- The arguments of the assertion that failed last, before luassert made text of them.
---@type table?
local operands

---@param level integer
---@return table<string, any>
local function locals_at(level)
  local locals = {}
  for at = 1, 255 do
    local name, value = debug.getlocal(level + 1, at)
    if not name then
      break
    end
    locals[name] = value
  end
  return locals
end

---@param at integer
---@return { value: any, text: string? }
local function operand(at)
  local value, util = operands[at], package.loaded["luassert.util"]
  if operands.nofmt and operands.nofmt[at] then
    return { text = tostring(value) }
  elseif util and util.is_arglist and util.is_arglist(value) then
    return { value = { unpack(value, 1, value.n) } }
  end
  return { value = value }
end

--- luassert has no hook for this, so it is read from the function that is about to throw. With a
--- release that names things otherwise, the failure is reported by its message alone.
---@param locals table<string, any>
---@return Mismatch
local function mismatch_in(locals)
  local key = operands and type(locals.self) == "table" and locals.message
  local note = key and rawget(locals.self, "failure_message") or nil
  if CHECKS[key] then
    return { message = note, expected = { text = CHECKS[key] }, actual = operand(1) }
  elseif COMPARISONS[key] then
    local wanted = COMPARISONS[key] ~= true and COMPARISONS[key] or nil
    return { message = note or wanted, expected = operand(2), actual = operand(1) }
  end
  return {}
end

--- busted's `fail`: like `error`, but what it throws is a failure.
---@param message any
---@param level integer?
local function fail(message, level)
  local mismatch = mismatch_in(locals_at(2))
  operands = nil
  level = tonumber(level) or 1
  local _, placed = pcall(error, message, level > 0 and level + 2 or 0)
  local has_text = type(message) == "string" or (debug.getmetatable(message) or {}).__tostring
  error(guard.failure(setmetatable({ message = placed }, has_text and FAILURE or SILENT_FAILURE), mismatch))
end

--- How many more entries there is room for, once luassert has printed the value.
---@param value any
---@param levels integer
---@param room integer
---@return integer
local function room_after(value, levels, room)
  if type(value) == "table" and levels > 0 then
    for _, inner in next, value do
      room = room_after(inner, levels - 1, room - 1)
      if room < 0 then
        break
      end
    end
  end
  return room
end

--- luassert takes quadratic time to print a table, so it is given a large one as text.
---@param assert table
---@param arguments table
local function print_large_tables(assert, arguments)
  local levels = tonumber(assert:get_parameter("TableFormatLevel")) or 3
  for at = 1, arguments.n or #arguments do
    if room_after(arguments[at], levels < 0 and MOST_ENTRIES or levels, MOST_ENTRIES) < 0 then
      arguments.nofmt = copy(arguments.nofmt or {})
      arguments[at], arguments.nofmt[at] = import("harness/show").value(arguments[at]), true
    end
  end
end

---@return table<string, any> globals, function fail
return function()
  local ok, assert = pcall(require, "luassert")
  if not ok and tostring(assert):find("module 'luassert' not found", 1, true) then
    local version = _VERSION:match("[%d.]+")
    local advice = "run `luarocks --lua-version %s install luassert`, or install Debian's lua-luassert"
    error(("luassert is not installed for Lua %s: " .. advice):format(version, version), 0)
  elseif not ok then
    error(assert, 0)
  end
  local format = assert.format
  function assert.format(self, arguments)
    -- Formatters call this too, so the outermost call must be the last to set the operands.
    local raw = copy(arguments)
    print_large_tables(self, arguments)
    arguments, operands = format(self, arguments), raw
    return arguments
  end
  scope.bind(assert, "error", fail)
  scope.bind(assert.is_true, "error", fail)
  -- A project that brings its own luassert may be testing it.
  if debug.getinfo(format, "S").source:find("/share/lua/5%.%d/luassert/") then
    import("busted/shortcuts")(assert)
  end

  local globals = { assert = assert }
  for _, name in ipairs({ "spy", "mock", "stub", "match" }) do
    globals[name] = require("luassert." .. name)
  end
  return globals, fail
end
