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

local modules, loadfile, setfenv = {}, loadfile, setfenv

---@param name string a path under the harness's folder, without `.lua`
---@return any
function private.import(name)
  if modules[name] == nil then
    local chunk = private.assert(loadfile(private.string.sub(private.HARNESS, 2) .. name .. ".lua", "t", private))
    modules[name] = (setfenv and setfenv(chunk, private) or chunk)()
  end
  return modules[name]
end

private.import((...))({ select(2, ...) })
