-- Turns what was thrown into the protocol's assertions and suite errors.

local show = import("harness/show")
local root = import("harness/channel").settings.home

local failure = {}

---@param path string
---@return boolean
local function is_in_project(path)
  local is_inside = path:sub(1, 1) ~= "/" or path:sub(1, #root + 1) == root .. "/"
  local rest = "/" .. (path:sub(1, 1) == "/" and path:sub(#root + 2) or path)
  return is_inside and not rest:find("/share/lua/5%.%d/") and not rest:find("/luassert/")
end

---@param info table from `debug.getinfo`
---@return boolean
local function is_ours(info)
  return info.source:sub(1, #HARNESS) == HARNESS
end

---@param thrown Thrown
---@return table[] frames without the harness's own, nor the C functions next to them
local function frames_of(thrown)
  local frames, kept = {}, 0
  for _, info in ipairs(thrown.stack) do
    local file = info.source:match("^@(.*)")
    if not is_ours(info) and info.what ~= "tail" and (kept > 0 or info.what ~= "C") then
      frames[#frames + 1] = {
        name = info.name or info.what == "main" and "main chunk" or "function",
        file = file or info.short_src,
        line = info.currentline > 0 and info.currentline or nil,
        project = file ~= nil and is_in_project(file),
      }
      kept = info.what == "C" and kept or #frames
    end
  end
  return { unpack(frames, 1, kept) }
end

--- The file that Lua means by `shown`, which for a long path is only its end.
---@param shown string
---@param paths string[]
---@return string?
local function resolve(shown, paths)
  local ending = shown:match("^%.%.%.(.+)")
  for _, path in ipairs(paths) do
    if path == shown or ending and path:sub(-#ending) == ending then
      return path
    end
  end
  local file = not ending and io.open(shown)
  return file and file:close() and shown or nil
end

--- The message without its `file:line:`, and the place in the project that is to blame.
---@param message string
---@param frames table[]
---@param own string? the test file
---@return string message, string? file, integer? line
local function locate(message, frames, own)
  local module, module_line = message:match("error loading module '.-' from file '(.-)':%s+.-:(%d+):")
  if module and is_in_project(module) then
    return message, module, tonumber(module_line)
  end
  local paths, innermost = { own }, nil
  for _, frame in ipairs(frames) do
    paths[#paths + 1] = frame.file
    innermost = innermost or frame.project and frame or nil
  end
  local shown, line, rest = message:match("^([^\n]-):(%d+): (.*)")
  local file = shown and #line < 10 and resolve(shown, paths)
  if file and is_in_project(file) then
    return rest, file, tonumber(line)
  end
  return message, innermost and innermost.file, innermost and innermost.line
end

--- A mock that is given a bad argument fails within the harness, whose lines mean nothing to users.
---@param thrown Thrown
---@return string
local function message_of(thrown)
  local message = show.message(thrown.value)
  for _, info in ipairs(thrown.stack) do
    local place = ("%s:%d: "):format(info.short_src, info.currentline)
    if is_ours(info) and message:sub(1, #place) == place then
      return message:sub(#place + 1)
    end
  end
  return message
end

---@param thrown Thrown
---@param own string?
---@return table cause, string? file, integer? line
local function examine(thrown, own)
  local frames, value = frames_of(thrown), thrown.value
  local message, file, line = locate(message_of(thrown), frames, own)
  local data = type(value) == "table" and not thrown.mismatch and show.value(value) or nil
  local cause = { class = "error", message = message, data = data, stacktrace = frames[1] and frames }
  return cause, file, line
end

---@param side { value: any, text: string? }?
---@return string?
local function printed(side)
  return side and (side.text and show.message(side.text) or show.value(side.value))
end

---@param mismatch Mismatch
---@param message string what was thrown, for a mismatch that has no values
---@return table
local function mismatched(mismatch, message)
  local expected, actual = mismatch.expected, mismatch.actual
  local assertion = { type = "fail", expected = printed(expected), actual = printed(actual) }
  assertion.message = mismatch.message and show.message(mismatch.message) or not actual and message or nil
  if expected and actual and type(expected.value) == "table" and type(actual.value) == "table" then
    local missing, extra = show.difference(expected.value, actual.value)
    if missing or extra then
      assertion.diffs = { { assertion.actual, { show.value(missing), show.value(extra) } } }
    else
      assertion.message = assertion.message or "the tables have the same contents, but are not equal"
    end
  end
  return assertion
end

---@param thrown Thrown
---@param test Test
---@param hook string?
---@return table
function failure.assertion(thrown, test, hook)
  local cause, file, line = examine(thrown, test.file.path)
  local mismatch = thrown.mismatch
  local assertion
  if mismatch and not hook and (not mismatch.only_in_tests or (file or test.file.path) == test.file.path) then
    assertion = mismatched(mismatch, cause.message)
  else
    assertion = { type = "error", fault = true, error = cause.message, causes = { cause } }
    assertion.fixture, assertion.message = hook ~= nil, hook and "in " .. hook
  end
  assertion.file, assertion.line = file or test.file.ns, file and line or test.line
  return assertion
end

---@param thrown Thrown
---@param file File?
---@param context string
---@return table
function failure.suite_error(thrown, file, context)
  local cause, path, line = examine(thrown, file and file.path)
  return {
    event = "suite-error",
    problem = "load",
    message = context .. ": " .. cause.message,
    ns = file and file.ns,
    file = path or file and file.ns,
    line = line,
    causes = { cause },
  }
end

return failure
