-- The pipes to the runner, the settings that it sends first, and a clock.

local json = import("harness/json")

-- The embedded interpreter provides this, and keeps the pipes out of the tests' environment.
local host = package.loaded["verdikt.host"] or {}
package.loaded["verdikt.host"] = nil

local events = assert(io.open(host.events or os.getenv("VERDIKT_EVENTS"), "a"))
local replies = assert(io.open(host.replies or os.getenv("VERDIKT_REPLIES"), "r"))
local write, flush, read = events.write, events.flush, replies.read
events:setvbuf("full", 65536)

local channel = {}

---@class Settings
---@field files string[] the namespaces to run, in order
---@field root string the suite's folder
---@field home string the folder of the code under test: `root`, or the one above it
---@field list boolean? no test will run
---@field takes_all boolean every test that is offered, and is not optional, will be picked
---@field is_restart boolean an earlier process ended before it had run these files
---@field records boolean the runner wants to know what the tests use
---@field program string the file of the interpreter that is running, if it records
---@field bytecode string|false a folder to keep compiled files in
---@field fail_fast boolean?
---@field seed integer
---@field include string[] tags that the user asked for
---@field exclude string[] tags that the user left out
---@field by_name boolean? the user named tests
---@field interpreter string a program that runs this version of Lua
---@field options string[] what the project's own command gives that program
---@field longest_text integer where to stop printing a value
---@field most_frames integer where to stop reading a stack
---@field trees string[] LuaRocks trees to search
channel.settings = assert((loadstring or load)("return " .. read(replies, "*l")))()

--- Writes pieces of JSON text, which reach the runner at the next flush.
---@param ... string|integer
function channel.write(...)
  write(events, ...)
end

function channel.flush()
  flush(events)
end

---@param event table
function channel.send(event)
  write(events, json.encode(event), "\n")
  flush(events)
end

local unread = 0

--- The reply to the last offer. Not waiting for it lets the tests run ahead of the runner.
---@param is_known boolean
---@return string?
function channel.reply(is_known)
  unread = unread + 1
  local reply
  while unread > 0 and not is_known do
    flush(events)
    reply, unread = read(replies, "*l") or os.exit(1), unread - 1
  end
  return reply
end

--- LuaSystem's core, which busted depends on, loaded where tests cannot see it.
---@return table?
local function luasystem()
  for template in package.cpath:gmatch("[^;]+") do
    local open = package.loadlib((template:gsub("%?", "system/core")), "luaopen_system_core")
    if open then
      return open()
    end
  end
end

--- Stock Lua can only count processor time.
---@type { monotime: (fun(): number), gettime: (fun(): number), sleep: fun(seconds: number) }
channel.time = host.monotime and host or luasystem() or {
  monotime = os.clock,
  gettime = os.time,
  sleep = function(seconds) os.execute(("sleep %f"):format(seconds)) end,
}

return channel
