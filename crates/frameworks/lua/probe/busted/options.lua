-- busted's options, from its command line and from `.busted`.

--- How each option that takes a value combines with an earlier one.
local VALUED = {
  ["config-file"] = "last", ["coverage-config-file"] = "last", helper = "last", lang = "last", lua = "last",
  output = "last", ["repeat"] = "last", run = "last", seed = "last",
  cpath = "path", lpath = "path",
  e = "list", ["exclude-pattern"] = "list", filter = "list", ["filter-out"] = "list", name = "list",
  pattern = "list", ROOT = "list",
  ["exclude-tags"] = "commas", loaders = "commas", tags = "commas", Xhelper = "commas", Xoutput = "commas",
}
local FLAGS = " auto-insulate coverage defer-print enable-sound ignore-lua keep-going lazy recursive shuffle"
  .. " shuffle-files shuffle-tests sort sort-files sort-tests suppress-pending verbose "
local SHORT = {
  c = "coverage", f = "config-file", k = "keep-going", m = "lpath", o = "output", p = "pattern", r = "run",
  R = "recursive", s = "enable-sound", t = "tags", v = "verbose",
}

---@param words string[]
---@return table
local function parse(words)
  local given, at = {}, 1
  while words[at] do
    local name, value = words[at]:match("^%-%-?([^=]+)=(.*)")
    name = name or words[at]:match("^%-%-?(.+)")
    if not name then
      name, value = "ROOT", words[at]
    end
    name = SHORT[name] or name
    local kind, flag = VALUED[name], name:gsub("^no%-", "")
    if kind and not value then
      at = at + 1
      value = words[at] or error(words[at - 1] .. " needs a value", 0)
    end
    if kind == "last" or kind == "path" then
      given[name] = kind == "path" and given[name] and given[name] .. ";" .. value or value
    elseif kind then
      given[name] = given[name] or {}
      table.insert(given[name], value)
    elseif FLAGS:find(" " .. flag .. " ", 1, true) then
      given[flag] = flag == name
    else
      error("busted's option " .. words[at] .. " is not supported", 0)
    end
    at = at + 1
  end
  return given
end

---@param path string?
---@return table<string, table>
local function read_tasks(path)
  local handle, problem = io.open(path or ".busted", "rb")
  if not handle then
    return path and error(problem, 0) or {}
  end
  path = path or ".busted"
  local text = (handle:read("*a") or ""):gsub("^\239\187\191", ""):gsub("^#", "--")
  handle:close()
  local chunk, syntax_error = (loadstring or load)(text, "@" .. path)
  local tasks = (chunk or error(syntax_error, 0))()
  return type(tasks) == "table" and tasks or error(path .. " does not return a table", 0)
end

---@param value any
---@param has_commas boolean
---@return string[]
local function listed(value, has_commas)
  local list = {}
  for _, item in ipairs(type(value) == "table" and value or { value }) do
    for part in tostring(item):gmatch(has_commas and "[^,]+" or ".+") do
      list[#list + 1] = part
    end
  end
  return list
end

---@param words string[] busted's command line
---@param tasks table? what `.busted` returns, if that is known
---@return table options by their long names
return function(words, tasks)
  local given = parse(words)
  tasks = tasks or read_tasks(given["config-file"])
  local task = tasks[given.run or "default"]
  if given.run and type(task) ~= "table" then
    error(".busted has no task " .. given.run, 0)
  end
  local options = {
    ROOT = "spec",
    pattern = "_spec",
    lpath = "./src/?.lua;./src/?/?.lua;./src/?/init.lua",
    cpath = "./csrc/?.so;./csrc/?/?.so",
    recursive = true,
    ["auto-insulate"] = true,
    ["keep-going"] = true,
  }
  for _, layer in ipairs({ tasks._all or {}, task or {}, given }) do
    for name, value in pairs(layer) do
      options[name] = value
    end
  end
  for _, name in ipairs({ "shuffle", "sort" }) do
    options[name .. "-files"] = options[name .. "-files"] or given[name]
    options[name .. "-tests"] = options[name .. "-tests"] or given[name]
  end
  for name, kind in pairs(VALUED) do
    if kind == "list" or kind == "commas" then
      options[name] = listed(options[name], kind == "commas")
    end
  end
  options.lua = not options["ignore-lua"] and options.lua or nil
  options.recursive = options.recursive and true or false
  if options.directory and not options.directory:find("^%./?$") then
    error("busted's option `directory` is not supported: give the suite's `root` in verdikt.toml", 0)
  end
  return options
end
