-- The module `busted.fixtures`, which finds files from the one that calls it.

local root = import("harness/channel").settings.root

local fixtures = {}

---@param relative string?
---@return string absolute without `.` and `..`
function fixtures.path(relative)
  local level, caller = 1
  repeat
    level = level + 1
    caller = debug.getinfo(level, "S").source
  until caller:find("^@") and caller:sub(1, #HARNESS) ~= HARNESS
  local parts = {}
  for _, path in ipairs({ root, caller:sub(2) .. "/..", relative }) do
    parts = path:find("^/") and {} or parts
    for part in path:gmatch("[^/]+") do
      if part == ".." then
        parts[#parts] = nil
      elseif part ~= "." then
        parts[#parts + 1] = part
      end
    end
  end
  return "/" .. table.concat(parts, "/")
end

---@param relative string
---@return string
function fixtures.read(relative)
  local file = assert(io.open(fixtures.path(relative), "rb"))
  local text, problem = file:read("*a")
  file:close()
  return (assert(text, problem))
end

---@param relative string with or without `.lua`
---@return any ... what the file returns
function fixtures.load(relative)
  return assert(loadfile(fixtures.path((relative:gsub("%.lua$", "")) .. ".lua")))()
end

return fixtures
