-- Notes what each test file loads, reads and starts, for `--changed`.
--
-- All of it is one graph. A module may keep what it has loaded or read, so that counts for each file that is
-- on the stack at the time, and through it for every test file that requires it later.

local channel = import("harness/channel")

local getinfo, find, gmatch, gsub = debug.getinfo, string.find, string.gmatch, string.gsub
local open, close, loaded, preload = io.open, io.stdout.close, package.loaded, package.preload

--- C modules that read no files and start no programs. LuaFileSystem is watched instead.
local SELF_CONTAINED = " bit bit32 cjson cjson.safe lfs lpeg lua-utf8 lxp system.core term.core utf8 yaml "
--- How far below a module its tables are searched for the functions of other files.
local DEEPEST = 4
--- How often the stack is searched for one thing that a test file uses in a loop.
local MOST_SEARCHES = 100

local usage = {}

---@class Node a test file, a module or an input
---@field uses table<Node, integer> how often
---@field key string? where an input goes in a `used` message
---@field path string?

---@type Node, Node
local suite, anything = { uses = {} }, { uses = {} }
local running = suite
---@type table<string, Node>, table<string, Node>, table<string, Node>, table<string, Node>
local inputs, namespaces, by_name, by_source = {}, {}, {}, {}
--- How many modules are loading, and all that has been used meanwhile. A tail call takes a module off the stack.
local loading, log = 0, {}

---@type fun(key: string, path: string): Node
local function input(key, path)
  inputs[key .. path] = inputs[key .. path] or { uses = {}, key = key, path = path }
  return inputs[key .. path]
end

---@param node Node
local function use(node)
  running.uses[node] = (running.uses[node] or 0) + 1
  if loading > 0 then
    log[#log + 1] = node
  elseif running.uses[node] > MOST_SEARCHES then
    return
  end
  for level = 3, math.huge do
    local frame = getinfo(level, "S")
    if not frame then
      break
    elseif by_source[frame.source] then
      by_source[frame.source].uses[node] = by_source[frame.source].uses[node] or 1
    end
  end
end

---@type fun(node: Node, path: string): Node
local function with_source(node, path)
  node.uses[input("loaded", path)], by_source["@" .. path] = 1, node
  return node
end

--- Looks for a file as `require` does. Each place before it counts too.
---@type fun(node: Node, name: string, templates: any): string?
local function search(node, name, templates)
  for template in gmatch(type(templates) == "string" and templates or "", "[^;]+") do
    local path = gsub(template, "%?", { ["?"] = gsub(name, "%.", "/") })
    local file = open(path)
    node.uses[input("checked", path)] = 1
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
    watch(lfs, "chdir", function() suite.uses[anything] = 1 end)
  end
end

---@type fun(module: Node, from: integer, name: string, ...: any): ...
local function finish_loading(module, from, name, ...)
  for at = from, #log do
    module.uses[log[at]] = 1
  end
  loading = loading - 1
  watch_file_system(name == "lfs" and ...)
  return ...
end

local function watch_require(require)
  return function(name)
    if type(name) ~= "string" then
      return results("require", pcall(require, name))
    end
    local module = by_name[name] or { uses = { [anything] = name == "ffi" and 1 or nil } }
    by_name[name] = module
    use(module)
    if loaded[name] or preload[name] then
      return require(name)
    end
    local script = search(module, name, package.path)
    local library = not script
      and (search(module, name, package.cpath) or search(module, gsub(name, "%..*", ""), package.cpath))
    if script then
      with_source(module, script)
    elseif library then
      module.uses[input("files", library)] = 1
      module.uses[anything] = not find(SELF_CONTAINED, " " .. name .. " ", 1, true) and 1 or nil
    else
      return results("require", pcall(require, name))
    end
    loading = loading + 1
    return finish_loading(module, #log + 1, name, require(name))
  end
end

---@param globals table
local function watch_loading_and_reading(globals)
  local dofile = globals.dofile
  local function load_file(path)
    if type(path) == "string" then
      use(with_source({ uses = {} }, path))
    end
  end
  globals.require = watch_require(globals.require)
  function globals.dofile(...)
    load_file(...)
    return dofile(...)
  end
  watch(globals, "loadfile", load_file)
  watch(globals.io, "open", function(path, mode) read(mode ~= "w" and mode ~= "wb" and mode ~= "a" and path) end)
end

function usage.install()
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

--- The globals and the standard libraries, as they were when the running file took over.
local commons = {}

---@return boolean whether any have changed since the last call
local function compare_commons()
  local has_changed = false
  for _, name in ipairs({ "_G", "io", "math", "os", "string", "table" }) do
    local before, now = commons[name] or {}, copy(type(loaded[name]) == "table" and loaded[name] or {})
    for key, value in next, now do
      has_changed, before[key] = has_changed or not rawequal(before[key], value), nil
    end
    has_changed, commons[name] = has_changed or next(before) ~= nil, now
  end
  return has_changed
end

--- What follows is this file's, or without one the suite's. One that leaves globals behind counts for all.
---@param file File?
function usage.switch(file)
  local node = not file and suite or namespaces[file.ns] or with_source({ uses = {} }, file.path)
  if node == running then
    return
  elseif compare_commons() then
    suite.uses[running] = 1
  end
  -- A module that insulation has forgotten keeps nothing.
  for name in next, by_name do
    by_name[name] = loaded[name] and by_name[name] or nil
  end
  running, loading, log = node, 0, {}
  if file then
    namespaces[file.ns] = node
  end
end

--- Whoever reaches a table may call the functions that other files have put there.
---@type fun(holder: Node, value: any, depth: integer, seen: table)
local function link_functions(holder, value, depth, seen)
  if type(value) == "function" then
    holder.uses[by_source[getinfo(value, "S").source] or holder] = 1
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
  suite.uses[input("files", channel.settings.program)] = 1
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
