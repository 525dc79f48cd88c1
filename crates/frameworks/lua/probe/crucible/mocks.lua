-- `test_mocks`: fixture-backed stand-ins for the modules of `cru` that need a daemon.

---@return table<string, table>
local function defaults()
  local info = { id = "mock-session", session_type = "chat", state = "active" }
  info.kiln, info.kilns = "/mock/kiln", { "mock-kiln" }
  return {
    kiln = { notes = {}, outlinks = {}, backlinks = {}, neighbors = {}, roots = {} },
    http = { responses = {} },
    fs = { files = {}, dirs = {}, real_dirs = false },
    paths = { workspace = "/mock/workspace", session = false, state = "/mock/state" },
    session = { temperature = 0.7, model = "mock-model", mode = "act" },
    sessions = { info = info, messages = {}, response_parts = {} },
  }
end

--- The arguments of each call, by module and method.
---@type table<string, table<string, any[][]>>
local calls = {}

---@param module string
---@param method string
---@return any[][]
local function log_of(module, method)
  module = module == "sessions" and "session" or module
  calls[module] = calls[module] or {}
  calls[module][method] = calls[module][method] or {}
  return calls[module][method]
end

---@param module string
---@param methods table<string, function>
---@return table
local function recorded(module, methods)
  for method, answer in pairs(methods) do
    methods[method] = function(...)
      table.insert(log_of(module, method), { ... })
      return answer(...)
    end
  end
  return methods
end

---@generic T
---@param value T
---@return T
local function clone(value)
  if type(value) ~= "table" then
    return value
  end
  local result = {}
  for key, item in pairs(value) do
    result[key] = clone(item)
  end
  return result
end

---@param fixture table
---@return table
local function kiln(fixture)
  local mock = {}
  function mock.list(limit)
    local notes = {}
    for at = 1, math.min(limit or math.huge, #fixture.notes) do
      notes[at] = clone(fixture.notes[at])
    end
    return notes
  end
  function mock.get(path)
    for _, note in ipairs(fixture.notes) do
      if note.path == path then
        return clone(note)
      end
    end
    return nil
  end
  function mock.search(query, options)
    local hits, limit = {}, options and options.limit or 100
    for _, note in ipairs(fixture.notes) do
      local text = (note.title or "") .. " " .. (note.content or "")
      if #hits < limit and text:lower():find(query:lower(), 1, true) then
        hits[#hits + 1] = { path = note.path, score = 1.0 }
      end
    end
    return hits
  end
  for _, links in ipairs({ "outlinks", "backlinks", "neighbors" }) do
    mock[links] = function(path) return clone(fixture[links][path] or {}) end
  end
  function mock.path(name, relative)
    local root = fixture.roots[name] or error(("kiln '%s' is not registered"):format(tostring(name)), 0)
    if relative == nil or relative == "" then
      return root
    elseif type(relative) ~= "string" or relative:find("^/") or ("/" .. relative .. "/"):find("/%.%.?/") then
      error(("a path in a kiln must be made of plain components: %s"):format(tostring(relative)), 0)
    end
    return root .. "/" .. relative
  end
  recorded("kiln", mock).active = fixture.active
  return mock
end

---@param fixture table
---@return table
local function http(fixture)
  local function respond(url)
    local canned = fixture.responses[url] or {}
    local status, body, headers = canned.status or 200, canned.body or "", canned.headers or {}
    return { status = status, body = body, ok = canned.ok ~= false, headers = headers }
  end
  local mock = recorded("http", { get = respond, post = respond, put = respond, delete = respond })
  local request = recorded("http", { request = respond }).request
  function mock.request(options) return request(options and options.url, options) end
  return mock
end

---@param fixture table
---@return table
local function fs(fixture)
  local files, dirs, mock = copy(fixture.files), copy(fixture.dirs), {}
  local function on_disk(command, path)
    local status = not fixture.real_dirs or os.execute(command .. " -- '" .. path:gsub("'", "'\\''") .. "'")
    if status ~= true and status ~= 0 then
      error(command .. " " .. path .. " failed", 0)
    end
  end
  --- Each file and folder below `dir`, with its path from there.
  local function below(dir)
    local prefix, found = dir:gsub("/*$", "/", 1), {}
    for _, entries in ipairs({ files, dirs }) do
      for path in pairs(entries) do
        found[path] = path:sub(1, #prefix) == prefix and path:sub(#prefix + 1) or nil
      end
    end
    return found
  end
  function mock.read(path) return files[path] or error("File not found: " .. tostring(path), 0) end
  function mock.write(path, text) files[path] = text end
  function mock.is_file(path) return files[path] ~= nil end
  function mock.is_dir(path) return dirs[path] ~= nil end
  function mock.exists(path) return files[path] ~= nil or dirs[path] ~= nil end
  function mock.mkdir(path)
    on_disk("mkdir -p", path)
    dirs[path] = true
  end
  function mock.list(dir)
    local names = {}
    for _, rest in pairs(below(dir)) do
      names[#names + 1] = rest:match("^[^/]+$")
    end
    table.sort(names)
    return names
  end
  function mock.remove_all(dir)
    on_disk("rm -rf", dir)
    files[dir], dirs[dir] = nil, nil
    for path in pairs(below(dir)) do
      files[path], dirs[path] = nil, nil
    end
  end
  return recorded("fs", mock)
end

---@param fixture table
---@return table
local function paths(fixture)
  local function configured(name)
    return fixture[name] or error(name .. " path not configured", 0)
  end
  return recorded("paths", {
    workspace = function() return configured("workspace") end,
    session = function() return configured("session") end,
    state = function(plugin) return configured("state") .. "/" .. plugin end,
  })
end

---@param settings table the `session` fixture
---@param fixture table the `sessions` fixture
---@return table
local function session(settings, fixture)
  local created, mock = 0, {}
  for _, field in ipairs({ "temperature", "max_tokens", "model", "mode", "thinking_budget" }) do
    mock["get_" .. field] = function() return settings[field] end
    mock["set_" .. field] = function(value) settings[field] = value end
  end
  function mock.create()
    created = created + 1
    return { id = "mock-session-" .. created }, nil
  end
  function mock.get() return clone(fixture.info) end
  function mock.list() return {} end
  function mock.messages() return clone(fixture.messages) end
  function mock.send_and_collect()
    local at = 0
    return function()
      at = at + 1
      return clone(fixture.response_parts[at])
    end, nil
  end
  function mock.end_session() end
  mock.current, mock.configure_agent = mock.get, mock.end_session
  return recorded("session", mock)
end

---@return table
local function tools()
  local active = {}
  return recorded("tools", {
    set_active = function(id, names)
      active[id] = clone(names)
      return true
    end,
    get_active = function(id) return clone(active[id]) end,
  })
end

local test_mocks = {}

---@param overrides table<string, table>?
function test_mocks.setup(overrides)
  local fixtures, cru = defaults(), _G.cru
  for module, fixture in pairs(fixtures) do
    for key, value in pairs(overrides and overrides[module] or {}) do
      fixture[key] = value
    end
  end
  calls = {}
  cru.kiln, cru.http = kiln(fixtures.kiln), http(fixtures.http)
  cru.fs, cru.paths = fs(fixtures.fs), paths(fixtures.paths)
  cru.session = session(fixtures.session, fixtures.sessions)
  cru.sessions, cru.tools = cru.session, tools()
  if type(cru.log) == "table" then
    local log = recorded("log", { notify = function() end, notify_once = function() end })
    cru.log.notify, cru.log.notify_once = log.notify, log.notify_once
  end
end

function test_mocks.reset()
  test_mocks.setup()
end

test_mocks.get_calls = log_of

return test_mocks
