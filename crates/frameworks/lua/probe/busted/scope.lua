-- The globals of spec files, and the insulation of `_G` and `package.loaded`.
--
-- Each block and test has a table of globals that falls back on its parent's. All specs share one
-- environment, which leads to whichever table is current, so a lookup calls no function.

local scope = {}

local lookup = {}
local environment = setmetatable({}, lookup)

---@param read table
---@param write table
function scope.switch(read, write)
  lookup.__index, lookup.__newindex = read, write
end

--- Gives one function other globals, and leaves those that share its `_ENV` alone.
---@param body function
---@param globals table?
---@return table? globals those that it had
local function swap_globals(body, globals)
  if setfenv then
    local old = getfenv(body)
    setfenv(body, globals or old)
    return old
  end
  for at = 1, 255 do
    local name, old = debug.getupvalue(body, at)
    if name == "_ENV" then
      globals = globals or old
      debug.upvaluejoin(body, at, function() return globals end, 1)
      return old
    end
  end
end

---@param chunk function a spec file
function scope.adopt(chunk)
  swap_globals(chunk, environment)
end

--- Gives a function, or an object's `__call`, a global of its own.
---@param callable function|table
---@param name string
---@param value any
function scope.bind(callable, name, value)
  local body = type(callable) == "function" and callable or debug.getmetatable(callable).__call
  local globals = { [name] = value }
  setmetatable(globals, { __index = swap_globals(body, globals) })
end

---@alias Snapshot { meta: table?, globals: table, loaded: table }

local loaded = package.loaded

---@return Snapshot
function scope.save()
  return { meta = debug.getmetatable(_G), globals = copy(_G), loaded = copy(loaded) }
end

---@param target table
---@param saved table
local function put_back(target, saved)
  for key in next, target do
    rawset(target, key, saved[key])
  end
  for key, value in next, saved do
    rawset(target, key, value)
  end
end

---@param snapshot Snapshot
function scope.restore(snapshot)
  debug.setmetatable(_G, snapshot.meta)
  put_back(_G, snapshot.globals)
  put_back(loaded, snapshot.loaded)
end

--- Insulation forgets modules, but few C modules survive being opened twice in one state.
local function open_c_modules_once()
  local searchers, opened, is_global = package.searchers or package.loaders, {}, {}
  for at = 3, math.min(#searchers, 4) do
    local search = searchers[at]
    searchers[at] = function(name)
      local open, path = search(name)
      if type(open) ~= "function" then
        return open
      end
      return function(...)
        if opened[name] == nil then
          opened[name] = open(...) or loaded[name] or true
          is_global[name] = rawequal(rawget(_G, name), opened[name])
        elseif is_global[name] then
          rawset(_G, name, opened[name])
        end
        return opened[name]
      end, path
    end
  end
end

--- LuaJIT refuses a C declaration that it already has, which a module repeats when it is reloaded.
local function declare_c_types_once()
  -- `--changed` would take a `require` for a use of it.
  local ffi = loaded.ffi or package.preload.ffi()
  loaded.ffi = ffi
  for _, name in ipairs({ "cdef", "typeof", "metatype" }) do
    local declare, results = ffi[name], {}
    ffi[name] = function(subject, ...)
      if name ~= "metatype" and (type(subject) ~= "string" or select("#", ...) > 0) then
        return declare(subject, ...)
      end
      results[subject] = results[subject] or { declare(subject, ...) }
      return results[subject][1]
    end
  end
end

function scope.allow_reloading()
  open_c_modules_once()
  if jit then
    declare_c_types_once()
  end
end

return scope
