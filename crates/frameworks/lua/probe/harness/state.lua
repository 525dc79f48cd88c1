-- Tells whose tables and upvalues have changed, for `--changed`. Each belongs to the first owner that reached it.

local getinfo, getupvalue, getmetatable = debug.getinfo, debug.getupvalue, debug.getmetatable
local sub, globals, loaded = string.sub, _G, package.loaded

local METATABLE = {}

local state = {}

---@alias Holdings table<table|function, table> what each table or function held when it was last looked at

local is_taken = setmetatable({ [loaded] = true }, { __mode = "k" })

---@param holder table|function
---@return table
local function contents(holder)
  if type(holder) == "table" then
    local all = copy(holder)
    all[METATABLE] = getmetatable(holder)
    return all
  end
  local upvalues = {}
  for at = 1, math.huge do
    local name, value = getupvalue(holder, at)
    if not name then
      return upvalues
    end
    upvalues[at] = value
  end
end

---@type fun(before: table, now: table): boolean
local function differ(before, now)
  for key, value in next, now do
    local old = before[key]
    -- NaN is not equal to itself.
    if not rawequal(old, value) and (rawequal(old, old) or rawequal(value, value)) then
      return true
    end
    before[key] = nil
  end
  return next(before) ~= nil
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
state.commons = state.take({}, globals)

return state
