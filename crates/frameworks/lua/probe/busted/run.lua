-- Stands in for busted's runner: prepares the state as it does, and runs the spec files.

local bus = import("busted/bus")
local execute = import("busted/execute")
local scope = import("busted/scope")
local session = import("harness/session")
local tree = import("busted/tree")

local attempt, settings = import("harness/guard").attempt, session.settings

---@param options table
local function set_search_paths(options)
  local version = _VERSION:match("[%d.]+")
  for _, folder in ipairs(settings.trees) do
    local shared = ("%s/share/lua/%s/"):format(folder, version)
    package.path = ("%s?.lua;%s?/init.lua;%s"):format(shared, shared, package.path)
    package.cpath = ("%s/lib/lua/%s/?.so;%s"):format(folder, version, package.cpath)
  end
  -- Under busted, Penlight has given Lua 5.1 `table.pack` and the like.
  if version == "5.1" and pcall(require, "pl.compat") then
    package.loaded["pl.compat"] = nil
  end
  package.path = (options.lpath .. ";" .. package.path):gsub(";;", ";")
  package.cpath = (options.cpath .. ";" .. package.cpath):gsub(";;", ";")
end

--- `arg` as it is under busted, with a real interpreter at its start for tests that run one.
---@param words string[]
---@return table<integer, string>
local function arguments(words)
  local all = { [-#settings.options - 1] = settings.interpreter, [0] = "busted", unpack(words) }
  for at, option in ipairs(settings.options) do
    all[at - #settings.options - 1] = option
  end
  return all
end

--- Makes the globals of specs, and the module `busted`.
---@param suite Block
---@param options table
---@return table busted
local function provide_api(suite, options)
  local globals, fail = import("busted/luassert")()
  local time = import("harness/channel").time
  local busted = { gettime = time.gettime, monotime = time.monotime, sleep = time.sleep }
  for _, names in ipairs({ globals, tree.api(options) }) do
    for name, value in pairs(names) do
      suite.env[name], busted[name] = value, value
    end
  end
  busted.version, busted.fail, busted.bindfenv = "2.1.1", fail, scope.bind
  busted.publish, busted.subscribe, busted.unsubscribe = bus.publish, bus.subscribe, bus.unsubscribe
  function busted.parent(element) return element.parent end
  function busted.children(element) return element.children or {} end
  local function refuse() error("Attempt to modify busted", 2) end
  package.loaded.busted = setmetatable({}, { __index = busted, __newindex = refuse })
  package.preload["busted.fixtures"] = function() return import("busted/fixtures") end
  -- A spec that can also run as a script calls this first.
  package.loaded["busted.runner"] = function() return function() end end
  return busted
end

---@param options table
---@param busted table
local function run_helper(options, busted)
  local own_arguments = _G.arg
  _G.arg = arguments(options.Xhelper)
  local result = (options.helper:find("%.lua$") and dofile or require)(options.helper)
  if type(result) == "function" then
    local ok, problem = result(busted, options.helper, { arguments = options.Xhelper })
    if not ok then
      error(problem or "the helper's function did not return true", 0)
    end
  end
  _G.arg = own_arguments
end

---@param suite Block
---@param words string[]
---@return table options
local function start(suite, words)
  _G.arg = arguments(words)
  local options = import("busted/options")(words)
  options.seed = math.floor(tonumber(options.seed) or settings.seed)
  settings.fail_fast = settings.fail_fast or not options["keep-going"]
  set_search_paths(options)
  scope.allow_reloading()
  local busted = provide_api(suite, options)
  for _, statement in ipairs(options.e) do
    assert((loadstring or load)(statement))()
  end
  if (options.helper or "") ~= "" then
    scope.switch(suite.env, suite.env)
    tree.open = suite
    run_helper(options, busted)
    tree.open = nil
  end
  return options
end

---@param words string[] busted's command line
local function run(words)
  local suite, options = tree.block(nil, { descriptor = "suite", name = "the suite", prefix = "" }), nil
  local thrown = attempt(function() options = start(suite, words) end)
  if thrown then
    return session.suite_error(nil, thrown, "cannot start the suite")
  end
  local mode = options["auto-insulate"] and "insulate" or nil
  for _ = 1, settings.list and 1 or tonumber(options["repeat"]) or 1 do
    for _, ns in ipairs(settings.files) do
      local block = { descriptor = "file", name = ns, prefix = "", file = session.file(ns, ns), mode = mode }
      table.insert(suite.children, tree.block(suite, block))
    end
  end
  execute.order(suite.children, options["sort-files"], options["shuffle-files"] and options.seed or nil)
  execute.suite(suite, options)
end

return function(words)
  session.run(function() run(words) end)
end
