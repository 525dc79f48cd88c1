-- The parts of `cru` and `crucible` that work without a daemon and are not mocked.

local json = import("harness/json")
local timer = import("crucible/timer").api

local cru = { timer = timer, spawn = timer.spawn, emitter = import("crucible/emitter") }

cru.json = {
  encode = json.encode,
  decode = function(text) return import("crucible/decode")(text) end,
  array = function(list) return setmetatable(list, json.ARRAY) end,
}

-- What would go to the daemon's log is part of the test's output.
local stderr = io.stderr
local write = stderr.write
cru.log = setmetatable({ levels = { TRACE = 0, DEBUG = 1, INFO = 2, WARN = 3, ERROR = 4, OFF = 5 } }, {
  __call = function(_, level, message) write(stderr, "[", level, "] ", message, "\n") end,
})

---@param body function
---@param options table?
---@return any
function cru.retry(body, options)
  options = options or {}
  for retries = 0, math.huge do
    local ok, result = pcall(body)
    if ok then
      return result
    elseif retries >= (options.max_retries or 3) or options.retryable and not options.retryable(result) then
      error(result, 0)
    end
    local delay = math.min((options.base_delay or 1) * 2 ^ retries, options.max_delay or 60)
    local jitter = options.jitter == false and 1 or (1 + math.random()) / 2
    _G.cru.timer.sleep(math.max(delay * jitter, type(result) == "table" and tonumber(result.after) or 0))
  end
end

cru.ratelimit = {}

--- A bucket that gains a token every `interval` seconds.
---@param options { capacity: number?, interval: number? }?
---@return table
function cru.ratelimit.new(options)
  local capacity, interval = options and options.capacity or 5, options and options.interval or 1
  for name, value in pairs({ capacity = capacity, interval = interval }) do
    if value ~= value or value <= 0 or value == math.huge then
      error(name .. " must be a finite positive number", 2)
    end
  end
  local bucket, tokens, counted = {}, capacity, timer.clock()
  function bucket.remaining()
    tokens, counted = math.min(capacity, tokens + (timer.clock() - counted) / interval), timer.clock()
    return tokens
  end
  function bucket.try_acquire()
    -- Waiting for exactly one token can leave a rounding error's worth missing.
    local has_one = bucket.remaining() >= 1 - 1e-9
    tokens = has_one and math.max(tokens - 1, 0) or tokens
    return has_one
  end
  function bucket.acquire()
    while not bucket.try_acquire() and capacity >= 1 do
      timer.sleep((1 - tokens) * interval)
    end
  end
  return bucket
end

cru.check = {}

local KINDS = { string = "string", number = "number", boolean = "boolean", table = "table", func = "function" }
for word, kind in pairs(KINDS) do
  cru.check[word] = function(value, name, options)
    options = options or {}
    if type(value) ~= kind and not (value == nil and options.optional) then
      error(("%s: expected %s, got %s"):format(name, kind, type(value)), 2)
    elseif type(value) == "number" and value < (options.min or value) then
      error(("%s: must be >= %s, got %s"):format(name, options.min, value), 2)
    elseif type(value) == "number" and value > (options.max or value) then
      error(("%s: must be <= %s, got %s"):format(name, options.max, value), 2)
    end
  end
end

---@type fun(value: any, choices: any[], name: string, options: table?)
function cru.check.one_of(value, choices, name, options)
  local is_allowed, names = value == nil and options and options.optional, {}
  for at, choice in ipairs(choices) do
    is_allowed, names[at] = is_allowed or value == choice, tostring(choice)
  end
  if not is_allowed then
    error(("%s: must be one of [%s], got %s"):format(name, table.concat(names, ", "), tostring(value)), 2)
  end
end

local config = {}
cru.config = {
  get = function(key) return config[key] end,
  set = function(values)
    for key, value in pairs(values) do
      config[key] = value
    end
  end,
}

---@param value any
---@param ... any keys
---@return any
function cru.tbl_get(value, ...)
  for at = 1, select("#", ...) do
    if type(value) ~= "table" then
      return nil
    end
    value = value[select(at, ...)]
  end
  return value
end

---@param behaviour "force"|"keep" whether the last or the first value wins
---@param ... table
---@return table
function cru.tbl_deep_extend(behaviour, ...)
  cru.check.one_of(behaviour, { "force", "keep" }, "behavior")
  local result = {}
  for at = 1, select("#", ...) do
    for key, value in pairs(select(at, ...) or {}) do
      if type(value) == "table" and type(result[key]) == "table" then
        result[key] = cru.tbl_deep_extend(behaviour, result[key], value)
      elseif behaviour == "force" or result[key] == nil then
        result[key] = value
      end
    end
  end
  return result
end

---@type fun(value: any, options: { max_depth: integer?, indent: string? }?): string
function cru.inspect(value, options)
  return import("harness/show").value(value, options and options.max_depth, options and options.indent)
end

---@type fun(template: string, values: table?): string
function cru.fmt(template, values)
  return (template:gsub("{([%w_]+)}", function(key)
    return values and values[key] ~= nil and tostring(values[key])
  end))
end

-- No session starts or ends in a test.
local crucible = { on_session_start = function() end, on_session_end = function() end }
crucible.log, crucible.json, crucible.timer = cru.log, cru.json, timer

return { cru = cru, crucible = crucible }
