-- `cru.timer`, on a clock that moves only when something sleeps. Nothing ever waits.

local guard = import("harness/guard")
local session = import("harness/session")

local timer = {}

--- How often the tasks that a file's tests have left behind may wake. Some never end.
local MOST_WAKES = 1000

---@class Task
---@field thread thread
---@field wakes number
---@field test Test? the one that spawned it
---@field source string where its function is written

local clock = 0.0
--- Tasks that wait for their turn, the earliest first.
---@type Task[]
local sleepers = {}
--- The task that is running, if it is not the test itself.
---@type Task?
local running
--- When the innermost `timeout` ends, for each task and for the test.
---@type table<Task|string, number>
local deadlines = {}
--- Checks that have failed after the end of the test that spawned their task.
---@type Thrown[]
local late = {}
local TIMED_OUT = setmetatable({}, { __tostring = function() return "timeout" end })

---@param word string
---@param seconds any
local function need_duration(word, seconds)
  if type(seconds) ~= "number" or seconds ~= seconds or seconds < 0 or seconds == math.huge then
    error(word .. " duration must be a finite non-negative number", 3)
  end
end

---@param task Task
---@param wakes number
local function schedule(task, wakes)
  local at = #sleepers + 1
  while at > 1 and sleepers[at - 1].wakes > wakes do
    at = at - 1
  end
  task.wakes = wakes
  table.insert(sleepers, at, task)
end

--- Whether a test's check has failed. Any other error in a task is only logged, as in Crucible.
---@param thrown Thrown
---@return boolean
local function is_failed_check(thrown)
  if not thrown.mismatch or not thrown.mismatch.only_in_tests then
    return thrown.mismatch ~= nil
  end
  for _, frame in ipairs(thrown.stack) do
    if frame.currentline > 0 and frame.source:sub(1, #HARNESS) ~= HARNESS then
      return frame.source:find("_test%.lua$") ~= nil
    end
  end
  return false
end

---@param task Task
---@param thrown Thrown
local function fail(task, thrown)
  if task.test and task.test == session.held() then
    session.fail(task.test, thrown)
  else
    late[#late + 1] = thrown
  end
end

---@param task Task
local function wake(task)
  clock, running = math.max(clock, task.wakes), task
  local ok, result = coroutine.resume(task.thread)
  running = nil
  local thrown = not ok and guard.catch(result, task.thread)
  if thrown and is_failed_check(thrown) then
    fail(task, thrown)
  elseif thrown then
    _G.cru.log("warn", "spawned task failed: " .. tostring(result))
  elseif coroutine.status(task.thread) == "suspended" then
    -- A task that only ever sleeps for no time must not keep the clock from moving.
    schedule(task, math.max(tonumber(result) or 0, clock + 1e-3))
  end
end

---@param moment number
local function advance_to(moment)
  while sleepers[1] and sleepers[1].wakes <= moment do
    wake(table.remove(sleepers, 1))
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
  local thread = coroutine.create(body)
  schedule({ thread = thread, test = session.held(), source = debug.getinfo(body, "S").source }, clock)
end

--- Runs the waiting tasks that are written in a test file, so that their checks are made. The plugin's
--- own are left alone, as they may never yield.
---@param file File
---@return Thrown[] late
local function finish_tasks_of(file)
  for _ = 1, MOST_WAKES do
    local at = 1
    while sleepers[at] and sleepers[at].source ~= file.source do
      at = at + 1
    end
    if not sleepers[at] then
      break
    end
    wake(table.remove(sleepers, at))
  end
  local failed = late
  late = {}
  return failed
end

return { api = timer, finish_tasks_of = finish_tasks_of }
