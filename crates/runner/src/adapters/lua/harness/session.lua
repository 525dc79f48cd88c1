-- Tells the runner about files and tests. What is sent for every test is written out by hand,
-- because a general encoder would take longer than most tests do.

local channel = import("harness/channel")
local guard = import("harness/guard")
local json = import("harness/json")

local escape, write, now = json.escape, channel.write, channel.time.monotime
local concat, floor, getinfo = table.concat, math.floor, debug.getinfo
local find, format = string.find, string.format

local OUTPUT_CHUNK = 65536

---@class File
---@field ns string
---@field path string to load it by
---@field source string as `debug.getinfo` names it
---@field name string `ns`, escaped
---@field errors table[] kept until its end, so that a restart after a crash still runs the file
---@field started number?

---@class Test
---@field file File
---@field body function?
---@field line integer
---@field end_line integer
---@field fields string those that every event about it has
---@field tags string[]?
---@field optional boolean? the project runs it only when asked to
---@field picked boolean?
---@field outcome string?
---@field reason string?
---@field failures table[]?
---@field started number?
---@field seconds number?

local session = {
  settings = channel.settings,
  --- Whether `--fail-fast` has ended the run.
  stopped = false,
}

--- The test that is running, or that has run and may yet be hit by a teardown.
---@type Test?
local current

--- An integer times 1e-3, which no locale can put a comma in.
---@param seconds number
---@return string
local function milliseconds(seconds)
  return format("%de-3", floor(seconds * 1e6))
end

local function release()
  local test = current
  if not test then
    return
  end
  current = nil
  local rest = test.failures and ',"assertions":' .. json.encode(test.failures)
    or test.reason and ',"reason":' .. json.encode(test.reason)
    or ""
  local form = '{"event":"test-end",%s,"outcome":"%s","ms":%de-3'
  write(format(form, test.fields, test.outcome or "passed", floor(test.seconds * 1e6)), rest, "}\n")
end

---@param stream string
---@param text string
local function hear(stream, text)
  local from = 1
  while from <= #text do
    -- A chunk does not end within a character.
    local last = from + OUTPUT_CHUNK
    last = last + #(string.match(text, "^[\128-\191]?[\128-\191]?[\128-\191]?", last + 1) or "")
    write('{"event":"output","stream":"', stream, '",', current and current.fields .. "," or "")
    write('"text":"', escape(string.sub(text, from, last)), '"}\n')
    from = last + 1
  end
  channel.flush()
end

---@param ns string
---@param path string
---@return File
function session.file(ns, path)
  return { ns = ns, path = path, source = "@" .. path, name = escape(ns), errors = {} }
end

--- The `#tags` in a name.
---@param name string
---@return string[]?
function session.tags(name)
  if not find(name, "#[%w_]") then
    return nil
  end
  local tags = {}
  for tag in name:gmatch("#([%w_][%w_%-]*)") do
    tags[#tags + 1] = tag
  end
  return tags
end

--- Describes a test, which is placed at the innermost call from its own file.
---@param file File
---@param var string
---@param body function?
---@return Test
function session.test(file, var, body)
  local level, caller = 2
  repeat
    level = level + 1
    caller = getinfo(level, "Sl")
  until not caller or caller.source == file.source
  local line = caller and caller.currentline or 1
  local defined = type(body) == "function" and getinfo(body, "S")
  local is_inline = defined and defined.source == file.source and defined.linedefined >= line
  local form = '"ns":"%s","var":"%s","file":"%s","line":%d'
  return {
    file = file,
    body = body,
    line = line,
    end_line = is_inline and defined.lastlinedefined or line,
    fields = format(form, file.name, escape(var), file.name, line),
    tags = find(var, "#", 1, true) and session.tags(var),
    started = 0,
    seconds = 0,
  }
end

--- Code that belongs to no test is about to run.
---@param file File
function session.loading(file)
  release()
  write('{"event":"loading","timed":true,"ns":"', file.name, '"}\n')
  channel.flush()
end

--- Asks the runner which of these tests to run, and marks them as `picked`.
---@param tests Test[]
---@param more boolean whether other offers may follow
function session.offer(tests, more)
  local entries, optional = {}, setmetatable({}, json.ARRAY)
  for at, test in ipairs(tests) do
    local tags = test.tags and ',"tags":' .. json.encode(test.tags) or ""
    entries[at] = format('{%s,"end-line":%d%s}', test.fields, test.end_line, tags)
    optional[#optional + 1] = test.optional and at - 1 or nil
  end
  write('{"event":"offer","more":', tostring(more), ',"optional":', json.encode(optional))
  write(',"tests":[', concat(entries, ","), "]}\n")
  for at in channel.reply():gmatch("()1") do
    tests[at].picked = true
  end
end

---@param file File
function session.enter(file)
  file.started = now()
  if not session.settings.list then
    write('{"event":"ns-start","ns":"', file.name, '"}\n')
  end
end

---@param file File
function session.leave(file)
  release()
  for _, event in ipairs(file.errors) do
    channel.send(event)
  end
  if not session.settings.list then
    write('{"event":"ns-end","ns":"', file.name, '","ms":', milliseconds(now() - file.started), "}\n")
  end
end

---@param test Test
function session.start(test)
  release()
  current = test
  write('{"event":"test-start",' .. test.fields .. "}\n")
  channel.flush()
  test.started = now()
end

---@param test Test
function session.finish(test)
  test.seconds = now() - test.started
end

--- The last test that started, unless its result has been sent.
---@return Test?
function session.held()
  return current
end

---@param test Test
---@param reason string?
function session.skip(test, reason)
  if not test.outcome then
    test.outcome, test.reason = "skipped", reason
  end
end

---@param test Test
---@param thrown Thrown
---@param hook string? the kind of hook that threw, if it was not the test's body
function session.fail(test, thrown, hook)
  local assertion = import("harness/failure").assertion(thrown, test, hook)
  test.failures = test.failures or {}
  table.insert(test.failures, assertion)
  test.outcome = test.failures[1].type == "fail" and "failed" or "errored"
  session.stopped = session.settings.fail_fast
end

--- Reports what went wrong outside any test: in a file, or without one in the suite's own set-up.
---@param file File?
---@param thrown Thrown
---@param context string
function session.break_down(file, thrown, context)
  local event = import("harness/failure").suite_error(thrown, file, context)
  if file then
    table.insert(file.errors, event)
  else
    release()
    channel.send(event)
  end
end

---@param text string
function session.note(text)
  channel.send({ event = "note", text = text })
end

--- Compiles a test file. Lua 5.1 alone would stumble over a byte order mark.
---@param file File
---@return function? chunk, Thrown?
function session.compile(file)
  local chunk, problem = loadfile(file.path)
  local handle = not chunk and io.open(file.path, "rb")
  if handle then
    local text = (handle:read("*a") or ""):match("^\239\187\191(.*)")
    handle:close()
    if text then
      chunk, problem = (loadstring or load)(text, file.source)
    end
  end
  return chunk, not chunk and { value = problem, stack = {} } or nil
end

--- Runs a dialect and ends the process, whatever finalisers the tests have left behind.
---@param dialect function
function session.run(dialect)
  guard.install(hear)
  dialect()
  release()
  channel.send({ event = "done" })
  os.exit(0)
end

return session
