-- Usage: LUA main.lua MODULE ARG...
-- Runs on Lua 5.1 to 5.4 and LuaJIT. The harness stays out of `package.loaded` and `_G`, and works
-- on its own copy of the standard library, so that tests may replace any of it.

---@param source table
---@return table
local function copy(source)
  local result = {}
  for key, value in next, source do
    result[key] = value
  end
  return result
end

local private = copy(_G)
for _, library in ipairs({ "coroutine", "debug", "io", "math", "os", "string", "table" }) do
  private[library] = copy(_G[library])
end
private.unpack = table.unpack or unpack
private.copy = copy
-- What the `source` of every function of the harness begins with.
private.HARNESS = debug.getinfo(1, "S").source:match("^(@.*/)harness/main%.lua$")

local modules = {}

--- Gives a chunk that has just been compiled its globals.
---@type fun(chunk: function, globals: table)
local set_globals = setfenv or function(chunk, globals) private.debug.setupvalue(chunk, 1, globals) end

---@param name string a path under the harness's folder, without `.lua`
---@return any
function private.import(name)
  if modules[name] == nil then
    local compile = modules["harness/compile"] or { file = private.loadfile }
    local chunk = private.assert(compile.file(private.string.sub(private.HARNESS, 2) .. name .. ".lua"))
    set_globals(chunk, private)
    modules[name] = chunk()
  end
  return modules[name]
end

-- Only a process that runs tests has a channel, which says where bytecode is kept.
if ... ~= "busted/survey" then
  private.import("harness/compile").for_require()
end
private.import((...))({ select(2, ...) })
