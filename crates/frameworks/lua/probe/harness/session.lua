-- Tells the runner about files and tests. What is sent for every test is written out by hand,
-- because a general encoder would take longer than most tests do.

local channel = import("harness/channel")
local guard = import("harness/guard")
local json = import("harness/json")

local escape, write, flush, now = json.escape, channel.write, channel.flush, channel.time.monotime
local concat, floor, getinfo = table.concat, math.floor, debug.getinfo
local byte, find, format = string.byte, string.find, string.format
local settings = channel.settings
local usage = settings.records and import("harness/usage") or { switch = function() end }

local OUTPUT_CHUNK = 65536
local PICKED = byte("1")

---@class File
---@field ns string
---@field path string as its stack frames have it
---@field source string as `debug.getinfo` names it
---@field name string `ns`, escaped
---@field fields string how the `fields` of its tests begin
---@field last_caller function? one that is known to be in this file
---@field errors table[] kept until its end, so that a restart after a crash still runs the file
---@field started number?
---@field is_cut boolean? a stop has kept some of its blocks from being defined

---@class Test
---@field file File
---@field block table
---@field body function?
---@field line integer
---@field fields string those that every event about it has
---@field tags string[]?
---@field optional boolean? the project runs it only when asked to
---@field picked boolean?
---@field outcome string?
---@field reason string?
---@field failures table[]?
---@field seconds number

local session = {
  settings = settings,
  --- Whether `--fail-fast` has ended the run.
  stopped = false,
}

--- The test that is running, or that has run and may yet be failed by a teardown.
---@type Test?
local current
local current_since = 0

--- Written as `1234e-3`, because a locale may print a decimal point as a comma.
---@param seconds number
---@return string
local function milliseconds(seconds)
  return format("%de-3", floor(seconds * 1e6))
end

--- Sends the result of the current test.
local function release()
  local test = current
  if not test then
    return
  end
  current = nil
  local rest = test.failures and ',"assertions":' .. json.encode(test.failures)
    or test.reason and ',"reason":' .. json.encode(test.reason)
    or ""
  local outcome, ms = test.outcome or "passed", milliseconds(test.seconds)
  write('{"event":"test-end",' .. test.fields .. ',"outcome":"' .. outcome .. '","ms":' .. ms .. rest .. "}\n")
end

---@param stream string
---@param text string
local function send_output(stream, text)
  local from = 1
  while from <= #text do
    -- A chunk does not end within a character.
    local last = from + OUTPUT_CHUNK
    last = last + #(string.match(text, "^[\128-\191]?[\128-\191]?[\128-\191]?", last + 1) or "")
    write('{"event":"output","stream":"', stream, '",', current and current.fields .. "," or "")
    write('"text":"', escape(string.sub(text, from, last)), '"}\n')
    from = last + 1
  end
  flush()
end

---@param ns string
---@param path string
---@return File
function session.file(ns, path)
  local name = escape(ns)
  local fields = format('"ns":"%s","file":"%s","var":"', name, name)
  return { ns = ns, path = path, source = "@" .. path, name = name, fields = fields, errors = {} }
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

--- Where a word such as `it` was called: at the innermost call from the file.
---@param file File
---@return integer
function session.line(file)
  local level, caller = 3, getinfo(3, "fl")
  while caller and caller.func ~= (file.last_caller or false) and getinfo(level, "S").source ~= file.source do
    level = level + 1
    caller = getinfo(level, "fl")
  end
  file.last_caller = caller and caller.func
  return caller and caller.currentline or 1
end

---@param file File
---@param var string
---@param line integer
---@param block { line: integer?, parent: table? } the one that it is in
---@param body function?
---@return Test
function session.test(file, var, line, block, body)
  local fields = file.fields .. escape(var) .. '","line":' .. format("%d", line)
  local test = { block = block, body = body, file = file, line = line, fields = fields, picked = false, seconds = 0 }
  if find(var, "#", 1, true) then
    test.tags = session.tags(var)
  end
  return test
end

--- The fields by which `FILE:LINE` finds a test. It ends with its body, if that is written in place.
---@param test Test
---@return string
local function extent(test)
  local body = type(test.body) == "function" and getinfo(test.body, "S")
  local is_inline = body and body.source == test.file.source and body.linedefined >= test.line
  local starts, block = {}, test.block
  while block do
    starts[#starts + 1], block = block.line, block.parent
  end
  return format(',"end-line":%d,"blocks":[%s]', is_inline and body.lastlinedefined or test.line, concat(starts, ","))
end

--- Code that belongs to no test is about to run.
---@param file File
function session.loading(file)
  usage.switch(file)
  release()
  write('{"event":"loading","timed":true,"ns":"', file.name, '"}\n')
  flush()
end

--- Asks the runner which of these tests to run, and marks them as `picked`.
---@param tests Test[]
---@param partial boolean? whether more tests of the same file may follow
function session.offer(tests, partial)
  local entries, optional = {}, setmetatable({}, json.ARRAY)
  for at = 1, #tests do
    local test = tests[at]
    local entry = test.tags and test.fields .. ',"tags":' .. json.encode(test.tags) or test.fields
    entries[at] = settings.takes_all and entry or entry .. extent(test)
    optional[#optional + 1] = test.optional and at - 1 or nil
  end
  write('{"event":"offer","partial":', tostring(partial or false))
  write(',"optional":', json.encode(optional))
  write(',"tests":[', tests[1] and "{" .. concat(entries, "},{") .. "}" or "", "]}\n")
  local picks = channel.reply(settings.takes_all and not optional[1])
  for at = 1, #tests do
    tests[at].picked = not picks or byte(picks, at) == PICKED
  end
end

---@param file File
function session.enter(file)
  usage.switch(file)
  file.started = now()
  if not settings.list then
    write('{"event":"ns-start","ns":"', file.name, '"}\n')
  end
end

---@param file File
function session.leave(file)
  usage.switch(nil)
  release()
  for _, event in ipairs(file.errors) do
    channel.send(event)
  end
  if not settings.list and not file.is_cut then
    write('{"event":"ns-end","ns":"', file.name, '","ms":', milliseconds(now() - file.started), "}\n")
  end
end

---@param test Test
function session.start(test)
  release()
  current = test
  write('{"event":"test-start",' .. test.fields .. "}\n")
  flush()
  current_since = now()
end

---@param test Test
function session.finish(test)
  test.seconds = now() - current_since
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
  session.stopped = settings.fail_fast
end

--- Reports what went wrong outside any test: in a file, or without one in the suite's own set-up.
---@param file File?
---@param thrown Thrown
---@param context string
function session.suite_error(file, thrown, context)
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

--- The file is read by its full path, since an earlier test may have changed the working directory.
---@param file File
---@return function? chunk, Thrown?
function session.compile(file)
  local chunk, problem = import("harness/compile").file(settings.root .. "/" .. file.ns, file.path)
  return chunk, not chunk and { value = problem, stack = {} } or nil
end

--- Runs a dialect and ends the process, whatever finalisers the tests have left behind.
---@param dialect function
function session.run(dialect)
  guard.install(send_output)
  if settings.records then
    usage.install()
  end
  dialect()
  release()
  if settings.records then
    usage.report()
  end
  channel.send({ event = "done", stopped = session.stopped or nil })
  os.exit(0)
end

return session
