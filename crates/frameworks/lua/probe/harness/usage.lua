-- Notes what each test file loads, reads and starts, for `--changed`.
--
-- All of it is one graph. A module may keep what it has loaded or read, so that counts for each file that is
-- on the stack at the time, and through it for every test file that requires it later. A module whose state a test
-- file has changed may hold anything that this file used.

local channel = import("harness/channel")
local state = import("harness/state")

local getinfo, getlocal, find, gmatch, gsub = debug.getinfo, debug.getlocal, string.find, string.gmatch, string.gsub
local open, close, loaded, preload = io.open, io.stdout.close, package.loaded, package.preload

--- C modules that read no files and start no programs. LuaFileSystem is watched instead.
local SELF_CONTAINED = " bit bit32 cjson cjson.safe lfs lpeg lua-utf8 lxp system.core term.core utf8 yaml "
--- Installed modules are not searched for changes of state. luassert's own changes with each test.
local LIBRARY, ASSERTIONS = "/share/lua/5%.%d/", "/luassert[/.]"
--- How far below a module its tables are searched for the functions of other files.
local DEEPEST = 4
--- How often the stack is searched for one thing that a test file uses in a loop.
local MOST_SEARCHES = 100

local usage = {}

---@class Node a test file, a module or an input
---@field uses table<Node, true>
---@field holdings Holdings? the state of one of the project's modules
---@field key string? where an input goes in a `used` message
---@field path string?

---@type Node, Node
local suite, anything = { uses = {} }, { uses = {} }
local running = suite
---@type table<string, Node>, table<string, Node>, table<string, Node>, table<string, Node>
local inputs, namespaces, by_name, by_source = {}, {}, {}, {}
--- How often each has been used since a test file or a module last began.
---@type table<Node, integer>
local searches = {}

---@type fun(key: string, path: string): Node
local function input(key, path)
  inputs[key .. path] = inputs[key .. path] or { uses = {}, key = key, path = path }
  return inputs[key .. path]
end

---@param node Node
local function use(node)
  running.uses[node], searches[node] = true, (searches[node] or 0) + 1
  for level = 3, searches[node] > MOST_SEARCHES and 0 or math.huge do
    local frame = getinfo(level, "Sf")
    if not frame then
      break
    end
    -- A tail call takes a module off the stack as it loads, but not the call of `require`.
    local user = frame.func == require and by_name[select(2, getlocal(level, 1))] or by_source[frame.source]
    if user then
      user.uses[node] = true
    end
  end
end

---@type fun(node: Node, path: string): Node
local function with_source(node, path)
  node.uses[input("loaded", path)], by_source["@" .. path] = true, node
  return node
end

--- Looks for a file as `require` does. Each place before it counts too.
---@type fun(node: Node, name: string, templates: any): string?
local function search(node, name, templates)
  for template in gmatch(type(templates) == "string" and templates or "", "[^;]+") do
    local path = gsub(template, "%?", { ["?"] = gsub(name, "%.", "/") })
    local file = open(path)
    node.uses[input("checked", path)] = true
    if file then
      return close(file) and path
    end
  end
end

--- Throws again what a library function has thrown, as if that had been called without us.
local function results(name, ok, ...)
  if ok then
    return ...
  end
  local problem = ...
  local is_placed = type(problem) ~= "string" or find(problem, "^[^\n]-:%d+: ")
  error(is_placed and problem or gsub(problem, "to '%?'", "to '" .. name .. "'"), is_placed and 0 or 2)
end

--- Has a function of a library call `note` first, with its arguments.
---@type fun(library: table, name: string, note: function)
local function watch(library, name, note)
  local original = library[name]
  library[name] = original and function(...)
    note(...)
    return results(name, pcall(original, ...))
  end
end

---@type fun(key: string): fun(path: any)
local function noting(key)
  return function(path)
    if type(path) == "string" then
      use(input(key, path))
    end
  end
end

local read, look_for = noting("files"), noting("checked")

local function use_anything()
  use(anything)
end

local is_watched = {}

---@param lfs any
local function watch_file_system(lfs)
  if type(lfs) == "table" and not is_watched[lfs] then
    is_watched[lfs] = true
    watch(lfs, "attributes", read)
    watch(lfs, "symlinkattributes", read)
    watch(lfs, "dir", noting("folders"))
    -- Relative paths now mean other files, for any test that follows.
    watch(lfs, "chdir", function() suite.uses[anything] = true end)
  end
end

---@param name string
local function before_require(name)
  local module = by_name[name] or { uses = { [anything] = name == "ffi" or nil } }
  by_name[name] = module
  use(module)
  if loaded[name] or preload[name] then
    return
  end
  searches = {}
  local script = search(module, name, package.path)
  local library = not script
    and (search(module, name, package.cpath) or search(module, gsub(name, "%..*", ""), package.cpath))
  if script then
    with_source(module, script)
    local is_own = not find(script, LIBRARY) and not find(script, ASSERTIONS)
    module.holdings = is_own and (module.holdings or state.new()) or nil
  elseif library then
    module.uses[input("files", library)] = true
    module.uses[anything] = not find(SELF_CONTAINED, " " .. name .. " ", 1, true) or nil
  end
end

---@param name string
local function after_loading(name)
  watch_file_system(name == "lfs" and loaded.lfs)
  state.take(by_name[name] and by_name[name].holdings or {}, loaded[name])
end

--- A wrapper would be a frame on the stack, which `error` and `debug` count. So `require` stays as it is, and is
--- seen as it gets the table of loaded modules from the registry, and looks there before and after it loads one.
local function watch_require()
  local registry = debug.getregistry()
  local function stand_in()
    local next_step = before_require
    local function look_up(_, name)
      next_step(name)
      next_step = after_loading
      return loaded[name]
    end
    return setmetatable({}, { __index = look_up, __newindex = loaded })
  end
  registry._LOADED = nil
  setmetatable(registry, {
    __index = function(_, key)
      if key == "_LOADED" then
        local caller = getinfo(2, "f")
        return caller and caller.func == require and stand_in() or loaded
      end
    end,
    -- Before Lua 5.3, a C module that finds no such table makes one.
    __newindex = function(_, key, value)
      if key == "_LOADED" then
        setmetatable(value, { __index = loaded, __newindex = loaded })
      else
        rawset(registry, key, value)
      end
    end,
  })
end

---@param path any
local function load_file(path)
  if type(path) == "string" then
    use(with_source({ uses = {} }, path))
  end
end

---@type fun(path: string?): function
local function compile(path)
  load_file(path)
  local chunk, problem = loadfile(path)
  return chunk or error(problem, 0)
end

--- Each version has its own way to leave one frame without a line between a file and its caller, as `dofile` does.
---@type fun(dofile: function): function
local function watch_dofile(dofile)
  if jit then
    return function(path)
      load_file(path)
      return dofile(path)
    end
  elseif _VERSION == "Lua 5.1" then
    return function(path) return compile(path)() end
  end
  local stripped = string.dump(function(prepare, pass)
    return function(path) return pass(prepare(path)()) end
  end, true)
  return load(stripped)(compile, function(...) return ... end)
end

---@param globals table
local function watch_loading_and_reading(globals)
  globals.dofile = watch_dofile(globals.dofile)
  watch(globals, "loadfile", load_file)
  watch(globals.io, "open", function(path, mode) read(mode ~= "w" and mode ~= "wb" and mode ~= "a" and path) end)
end

function usage.install()
  watch_require()
  -- The harness loads and reads some of the project's files too, such as busted's helper.
  watch_loading_and_reading(getfenv and getfenv(1) or _ENV)
  watch_loading_and_reading(_G)
  watch(_G.io, "lines", read)
  watch(_G.io, "input", read)
  watch(_G.io, "popen", use_anything)
  watch(_G.os, "remove", look_for)
  watch(_G.os, "rename", read)
  -- Without a command, it only tells whether there is a shell.
  watch(_G.os, "execute", function(command) return command and use(anything) end)
  watch(package, "loadlib", use_anything)
  watch(package, "searchpath", function(name, templates)
    local node = { uses = {} }
    search(node, tostring(name), templates)
    use(node)
  end)
end

--- What follows is this file's, or without one the suite's. One that leaves globals behind counts for all.
---@param file File?
function usage.switch(file)
  local node = not file and suite or namespaces[file.ns] or with_source({ uses = {} }, file.path)
  if node == running then
    return
  end
  for name, module in next, by_name do
    if not loaded[name] then
      -- A module that insulation has forgotten keeps nothing, but one that stays may hold the same tables.
      state.release(module.holdings or {})
      by_name[name], module.holdings = nil, nil
    end
  end
  suite.uses[running] = state.has_changed(state.commons) or suite.uses[running]
  for _, module in next, by_name do
    if module.holdings and state.has_changed(module.holdings) then
      module.uses[running] = true
    end
  end
  running, searches = node, {}
  if file then
    namespaces[file.ns] = node
  end
end

--- Whoever reaches a table may call the functions that other files have put there.
---@type fun(holder: Node, value: any, depth: integer, seen: table)
local function link_functions(holder, value, depth, seen)
  if type(value) == "function" then
    holder.uses[by_source[getinfo(value, "S").source] or holder] = true
  elseif type(value) == "table" and depth <= DEEPEST and (seen[value] or math.huge) > depth then
    seen[value] = depth
    for _, inner in next, value do
      link_functions(holder, inner, depth + 1, seen)
    end
  end
end

--- The `used` message for all that a node reaches, and that is not `seen`.
---@type fun(from: Node, seen: table<Node, true>): table
local function message(from, seen)
  local used, pending = { event = "used" }, { from }
  while pending[1] do
    local node = table.remove(pending)
    if not seen[node] then
      seen[node], used.everything = true, used.everything or node == anything
      if node.key then
        used[node.key] = used[node.key] or {}
        table.insert(used[node.key], node.path)
      end
      for other in next, node.uses do
        pending[#pending + 1] = other
      end
    end
  end
  return used
end

--- Call when the tests are over. If the process ends sooner, they all depend on everything.
function usage.report()
  link_functions(suite, _G, 0, { [loaded] = 0 })
  for name, module in next, by_name do
    link_functions(module, loaded[name], 0, { [loaded] = 0, [_G] = 0 })
  end
  suite.uses[input("files", channel.settings.program)] = true
  local shared = {}
  local used = message(suite, shared)
  used.environment = true
  channel.send(used)
  for ns, node in next, namespaces do
    used = message(node, copy(shared))
    used.ns, used.searched = ns, { (gsub(ns, "[^/]*$", "")) }
    channel.send(used)
  end
end

return usage
