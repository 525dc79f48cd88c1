-- Runs the project's code, and catches what it throws, prints or would end the process with.

local getinfo = debug.getinfo

local guard = {}

local MOST_FRAMES = import("harness/channel").settings.most_frames

---@class Mismatch what an assertion found
---@field message string?
---@field expected { value: any, text: string? }? `text` stands in for a value
---@field actual { value: any, text: string? }?
---@field only_in_tests boolean? anywhere but in a test file, it is an error like any other

---@class Thrown
---@field value any
---@field stack table[] from `debug.getinfo`, innermost first
---@field mismatch Mismatch?

-- Between attempts, strings have the harness's own methods, whatever a test has done to `string`.
local strings = getmetatable("")
local their_methods = strings.__index

---@type Thrown?, any, Mismatch?
local exit, failed_with, mismatch

---@param value any
---@param task thread? the coroutine that died of it, if it is not being thrown right now
---@return Thrown
local function catch(value, task)
  local stack = {}
  for level = task and 0 or 2, MOST_FRAMES do
    stack[#stack + 1] = task and getinfo(task, level, "Sln") or not task and getinfo(level, "Sln") or nil
  end
  return { value = value, stack = stack, mismatch = rawequal(value, failed_with) and mismatch or nil }
end

guard.catch = catch

--- Notes that the value about to be thrown is an assertion's failure, and not an error.
---@param value any
---@param found Mismatch
---@return any value
function guard.failure(value, found)
  failed_with, mismatch = value, found
  return value
end

---@param body function
---@return Thrown?
function guard.attempt(body)
  strings.__index = their_methods
  local ok, thrown = xpcall(body, catch)
  their_methods, strings.__index = strings.__index, string
  if ok and not exit then
    return nil
  end
  -- Out of memory or stack, Lua does not get through the handler.
  thrown = exit or type(thrown) == "table" and thrown or { value = thrown, stack = {} }
  exit, failed_with, mismatch = nil, nil, nil
  return thrown
end

---@return string? id where the system shows it
local function process_id()
  local stat = io.open("/proc/self/stat")
  return stat and stat:read("*n"), stat and stat:close()
end

local function trap_exit()
  local own_id = process_id()
  function _G.os.exit(...)
    -- A child that a test has forked must not go on to run the other tests.
    if process_id() ~= own_id then
      os.exit(...)
    end
    local message = ("os.exit(%s) was called"):format(... == nil and "" or tostring((...)))
    exit = exit or catch(message)
    error(message, 2)
  end
end

---@param on_output fun(stream: string, text: string)
local function trap_output(on_output)
  local streams = { [io.stdout] = "stdout", [io.stderr] = "stderr" }
  local methods = getmetatable(io.stdout).__index
  local write = methods.write

  function methods.write(file, ...)
    if not streams[file] then
      return write(file, ...)
    end
    local parts = { ... }
    for at = 1, select("#", ...) do
      local kind = type(parts[at])
      if kind ~= "string" and kind ~= "number" then
        error(("bad argument #%d to 'write' (string expected, got %s)"):format(at, kind), 2)
      end
    end
    on_output(streams[file], table.concat(parts))
    return file
  end

  local captured_write = methods.write
  function _G.io.write(...)
    return captured_write(io.output(), ...)
  end

  function _G.print(...)
    local parts = { ... }
    for at = 1, select("#", ...) do
      parts[at] = tostring(parts[at])
    end
    on_output("stdout", table.concat(parts, "\t") .. "\n")
  end
end

---@param on_output fun(stream: string, text: string) takes what is printed
function guard.install(on_output)
  trap_exit()
  trap_output(on_output)
end

return guard
