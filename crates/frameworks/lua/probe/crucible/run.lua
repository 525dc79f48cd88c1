-- Runs a plugin's tests as Crucible does: in one state, with every file loaded before any test runs.

local guard = import("harness/guard")
local session = import("harness/session")
local finish_tasks_of = import("crucible/timer").finish_tasks_of

local attempt, settings = guard.attempt, session.settings

---@class PluginBlock
---@field prefix string the names of the blocks down to this one
---@field line integer
---@field parent PluginBlock?
---@field tests Test[]
---@field before_each function[]
---@field after_each function[]

--- The file that is loading, its tests so far, and the block whose body is running.
---@type File?, Test[], PluginBlock?
local file, queue, open

---@param word string
---@return PluginBlock
local function enclosing(word)
  return open or error(word .. "() must be called inside describe()", 3)
end

---@param word string
---@param body any
local function need_function(word, body)
  if type(body) ~= "function" then
    error(("%s() needs a function, got %s"):format(word, type(body)), 3)
  end
end

local api = {}

--- A block's tests are queued when it closes, and so after those of the blocks in it.
---@param name string
---@param body function
function api.describe(name, body)
  need_function("describe", body)
  if not file then
    error("describe() cannot be called from a test", 2)
  end
  local prefix = (open and open.prefix or "") .. tostring(name) .. " / "
  local block = { prefix = prefix, parent = open, tests = {}, before_each = {}, after_each = {} }
  open, block.line = block, session.line(file)
  body()
  open = block.parent
  for _, test in ipairs(block.tests) do
    queue[#queue + 1] = test
  end
end

---@param name string
---@param body function
function api.it(name, body)
  local block = enclosing("it")
  need_function("it", body)
  table.insert(block.tests, session.test(file, block.prefix .. tostring(name), session.line(file), block, body))
end

---@param name string
---@param body function?
function api.pending(name, body)
  local block = enclosing("pending")
  local test = session.test(file, block.prefix .. tostring(name), session.line(file), block, body)
  session.skip(test, "pending")
  table.insert(block.tests, test)
end

for _, word in ipairs({ "before_each", "after_each" }) do
  api[word] = function(hook)
    need_function(word, hook)
    table.insert(enclosing(word)[word], hook)
  end
end

---@param block PluginBlock
---@return Thrown?
local function prepare(block)
  local thrown = block.parent and prepare(block.parent)
  for _, hook in ipairs(block.before_each) do
    thrown = thrown or attempt(hook)
  end
  return thrown
end

---@param test Test
local function run_test(test)
  local block = test.block
  local thrown = prepare(block)
  if thrown then
    return session.fail(test, thrown, "before_each")
  end
  thrown = attempt(test.body)
  if thrown then
    session.fail(test, thrown)
  end
  while block do
    for _, hook in ipairs(block.after_each) do
      thrown = attempt(hook)
      if thrown then
        session.fail(test, thrown, "after_each")
      end
    end
    block = block.parent
  end
end

--- As in Crucible, `require` finds the plugin by its folder's name, and does not search the working directory.
local function set_search_path()
  local parent = settings.home:match("^(.*)/")
  local stock = (";" .. package.path):gsub(";%./[^;]*", "")
  package.path = ("%s/lua/?.lua;%s/?/init.lua;%s/?.lua%s"):format(settings.home, parent, parent, stock)
end

---@return File[] files, table<File, Test[]> tests
local function load_files()
  local files, tests = {}, {}
  for at, ns in ipairs(settings.files) do
    file, queue = session.file(ns, settings.root .. "/" .. ns), {}
    files[at], tests[file] = file, queue
    session.loading(file)
    local chunk, thrown = session.compile(file)
    thrown = thrown or attempt(chunk)
    if thrown then
      local block = open and (' in "%s"'):format(open.prefix:sub(1, -4)) or ""
      session.suite_error(file, thrown, "cannot load " .. ns .. block)
    end
    file, open = nil, nil
  end
  return files, tests
end

--- The checks that fail in a task after its test has ended are a result of the file as a whole.
---@param loaded File
local function finish_tasks(loaded)
  local late
  session.loading(loaded)
  local thrown = attempt(function() late = finish_tasks_of(loaded) end)
  if thrown or late[1] then
    local result = session.test(loaded, "(late)", 1, {})
    session.start(result)
    for _, failure in ipairs(thrown and { thrown } or late) do
      session.fail(result, failure)
    end
  end
end

---@param loaded File
---@param tests Test[]
local function run_file(loaded, tests)
  session.enter(loaded)
  for _, test in ipairs(tests) do
    if test.picked and not session.stopped then
      session.start(test)
      if not test.outcome then
        run_test(test)
      end
      session.finish(test)
    end
  end
  if not settings.list then
    finish_tasks(loaded)
  end
  session.leave(loaded)
end

local function run()
  set_search_path()
  for _, globals in ipairs({ api, import("crucible/expect"), import("crucible/host") }) do
    for name, value in pairs(globals) do
      _G[name] = value
    end
  end
  _G.arg = nil
  _G.test_mocks = import("crucible/mocks")
  _G.test_mocks.setup()
  -- Typed suites wrap their stubs in this.
  function _G.mock(stub) return stub end

  local files, tests = load_files()
  for _, loaded in ipairs(files) do
    session.offer(tests[loaded])
  end
  for _, loaded in ipairs(files) do
    if not session.stopped or loaded.errors[1] then
      run_file(loaded, tests[loaded])
    end
  end
end

return function() session.run(run) end
