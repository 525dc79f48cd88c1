-- Tells whose tables and upvalues have changed, for `--changed`. Each belongs to the first owner that reached it.
--
-- All references are weak, as a test may count on an object being collected.

local getinfo, getupvalue, getmetatable = debug.getinfo, debug.getupvalue, debug.getmetatable
local sub, globals, loaded = string.sub, _G, package.loaded

local METATABLE, SIZE = {}, {}
local WEAK_KEYS, WEAK = { __mode = "k" }, { __mode = "kv" }

local state = {}

---@alias Holdings table<table|function, table> what each table or function held when it was last looked at

local is_taken = setmetatable({ [loaded] = true }, WEAK_KEYS)

--- With their number, which still tells of an entry that has been removed and collected.
---@param holder table|function
---@return table
local function contents(holder)
  local all, size = setmetatable({}, WEAK), 0
  if type(holder) == "table" then
    for key, value in next, holder do
      all[key], size = value, size + 1
    end
    all[METATABLE] = getmetatable(holder) or false
  else
    for at = 1, math.huge do
      local name, value = getupvalue(holder, at)
      if not name then
        break
      end
      all[at], size = value, value == nil and size or size + 1
    end
  end
  all[SIZE] = size
  return all
end

---@type fun(before: table, now: table): boolean
local function differ(before, now)
  for key, value in next, now do
    local old = before[key]
    -- NaN is not equal to itself.
    if not rawequal(old, value) and (rawequal(old, old) or rawequal(value, value)) then
      return true
    end
  end
  return false
end

---@param value any
---@return boolean
local function is_free(value)
  if type(value) == "function" and not is_taken[value] then
    local info = getinfo(value, "S")
    return info.what ~= "C" and sub(info.source, 1, #HARNESS) ~= HARNESS
  end
  return type(value) == "table" and not is_taken[value]
end

---@return Holdings
function state.new()
  return setmetatable({}, WEAK_KEYS)
end

--- Adds to some holdings all that a value reaches and that nobody has taken.
---@type fun(holdings: Holdings, value: any): Holdings
function state.take(holdings, value)
  local pending = { value }
  while pending[1] ~= nil do
    local holder = table.remove(pending)
    if is_free(holder) then
      is_taken[holder], holdings[holder] = true, contents(holder)
      for key, inner in next, holdings[holder] do
        pending[#pending + 1] = type(key) == "table" and key or nil
        pending[#pending + 1] = (type(inner) == "table" or type(inner) == "function") and inner or nil
      end
    end
  end
  return holdings
end

--- Lets other owners take all of it.
---@param holdings Holdings
function state.release(holdings)
  for holder in next, holdings do
    is_taken[holder] = nil
  end
end

--- Since the last call.
---@param holdings Holdings
---@return boolean
function state.has_changed(holdings)
  local changed = {}
  for holder, before in next, holdings do
    local now = contents(holder)
    holdings[holder], changed[#changed + 1] = now, differ(before, now) and holder or nil
  end
  for _, holder in ipairs(changed) do
    is_taken[holder] = nil
    state.take(holdings, holder)
  end
  return changed[1] ~= nil
end

--- What the globals reach, the standard libraries among it.
state.commons = state.take(state.new(), globals)

return state
