-- `cru.timer`, on a clock that moves only when something sleeps. Nothing ever waits.

local timer = {}

local clock = 0.0
--- Tasks that wait for their turn, the earliest first.
---@type { task: thread, wakes: number }[]
local sleepers = {}
--- The task that is running, if it is not the test itself.
---@type thread?
local running
--- When the innermost `timeout` ends, for each task and for the test.
---@type table<thread|string, number>
local deadlines = {}
local TIMED_OUT = setmetatable({}, { __tostring = function() return "timeout" end })

---@param word string
---@param seconds any
local function need_duration(word, seconds)
  if type(seconds) ~= "number" or seconds ~= seconds or seconds < 0 or seconds == math.huge then
    error(word .. " duration must be a finite non-negative number", 3)
  end
end

---@param task thread
---@param wakes number
local function schedule(task, wakes)
  local at = #sleepers + 1
  while at > 1 and sleepers[at - 1].wakes > wakes do
    at = at - 1
  end
  table.insert(sleepers, at, { task = task, wakes = wakes })
end

---@param moment number
local function advance_to(moment)
  while sleepers[1] and sleepers[1].wakes <= moment do
    local sleeper = table.remove(sleepers, 1)
    clock, running = math.max(clock, sleeper.wakes), sleeper.task
    local ok, result = coroutine.resume(running)
    if not ok then
      _G.cru.log("warn", "spawned task failed: " .. tostring(result))
    elseif coroutine.status(running) == "suspended" then
      -- A task that only ever sleeps for no time must not keep the clock from moving.
      schedule(running, math.max(tonumber(result) or 0, clock + 1e-3))
    end
    running = nil
  end
  clock = moment
end

---@return number seconds
function timer.clock()
  return clock
end

---@param seconds number
function timer.sleep(seconds)
  need_duration("sleep", seconds)
  local wakes, deadline = clock + seconds, deadlines[running or "test"] or math.huge
  local wait = running and coroutine.yield or advance_to
  wait(math.min(wakes, deadline))
  if wakes > deadline then
    error(TIMED_OUT)
  end
end

---@param seconds number
---@param body function
---@return boolean ok, any result
function timer.timeout(seconds, body)
  need_duration("timeout", seconds)
  local owner = running or "test"
  local outer, own = deadlines[owner], clock + seconds
  deadlines[owner] = math.min(own, outer or own)
  local ok, result = pcall(body)
  deadlines[owner] = outer
  if result == TIMED_OUT and clock < own then
    error(TIMED_OUT)
  elseif ok then
    return true, result
  end
  return false, tostring(result)
end

--- The task runs while the test sleeps.
---@param body function
function timer.spawn(body)
  schedule(coroutine.create(body), clock)
end

return timer
