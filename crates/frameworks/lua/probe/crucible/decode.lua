-- Reads JSON text, as strictly as Crucible does.

local json = import("harness/json")

local find, match, sub = string.find, string.match, string.sub

local MOST_DEPTH = 128
local ESCAPES = { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }
local WORDS = { ["true"] = true, ["false"] = false, null = json.null }

---@param wanted string
---@param at integer
local function fail(wanted, at)
  error(("invalid JSON: expected %s at byte %d"):format(wanted, at), 0)
end

--- The next character that is not white space, and its position.
---@type fun(text: string, at: integer): string, integer
local function peek(text, at)
  local position, character = match(text, "^[ \t\r\n]*()(.?)", at)
  return character, position
end

---@param code integer
---@return string
local function utf8_of(code)
  local bytes, room = "", 0x80
  while code >= room do
    bytes = string.char(0x80 + code % 0x40) .. bytes
    code, room = math.floor(code / 0x40), room == 0x80 and 0x20 or room / 2
  end
  return string.char(bytes == "" and code or 0x100 - 2 * room + code) .. bytes
end

--- `at` is just past the backslash.
---@type fun(text: string, at: integer): string, integer
local function read_escape(text, at)
  local digits = match(text, "^u(%x%x%x%x)", at)
  if not digits then
    return ESCAPES[sub(text, at, at)] or fail("an escape", at), at + 1
  end
  local code = tonumber(digits, 16)
  if code < 0xD800 or code > 0xDFFF then
    return utf8_of(code), at + 5
  end
  local low = code < 0xDC00 and match(text, "^\\u([dD][c-fC-F]%x%x)", at + 5) or fail("a surrogate pair", at)
  return utf8_of(0x10000 + (code - 0xD800) * 0x400 + tonumber(low, 16) - 0xDC00), at + 11
end

--- `at` is just past the opening quote.
---@type fun(text: string, at: integer): string, integer
local function read_string(text, at)
  local parts = {}
  while true do
    local plain, stop, after = match(text, '^([ !#-Z%[%]^-\255]*)(.?)()', at)
    parts[#parts + 1] = plain
    if stop == '"' then
      return table.concat(parts), after
    elseif stop ~= "\\" then
      fail("the end of the string", at + #plain)
    end
    parts[#parts + 1], at = read_escape(text, after)
  end
end

---@type fun(text: string, at: integer): number, integer
local function read_number(text, at)
  local after = match(text, "^-?0()", at) or match(text, "^-?%d+()", at) or fail("a value", at)
  after = match(text, "^%.%d+()", after) or after
  after = match(text, "^[eE][-+]?%d+()", after) or after
  return tonumber(sub(text, at, after - 1)), after
end

---@type fun(text: string, at: integer, depth: integer): any, integer
local function read(text, at, depth)
  local first, start = peek(text, at)
  local word = match(text, "^%l+", start)
  if first == '"' then
    return read_string(text, start + 1)
  elseif WORDS[word] ~= nil then
    return WORDS[word], start + #word
  elseif not find(first, "[%[{]") then
    return read_number(text, start)
  elseif depth >= MOST_DEPTH then
    fail("less nesting", start)
  end
  local last = first == "[" and "]" or "}"
  local result = setmetatable({}, last == "]" and json.ARRAY or nil)
  local mark, position = peek(text, start + 1)
  if mark ~= last then
    position = start
    repeat
      local key = #result + 1
      if last == "}" then
        mark, position = peek(text, position + 1)
        key, at = read_string(text, mark == '"' and position + 1 or fail("a key", position))
        mark, position = peek(text, at)
        position = mark == ":" and position or fail("a colon", position)
      end
      result[key], at = read(text, position + 1, depth + 1)
      mark, position = peek(text, at)
    until mark ~= ","
  end
  return result, mark == last and position + 1 or fail("a comma or " .. last, position)
end

---@param text string
---@return any
return function(text)
  if type(text) ~= "string" then
    error("invalid JSON: expected a string, got " .. type(text), 0)
  end
  local value, after = read(text, 1, 0)
  local rest, position = peek(text, after)
  if rest ~= "" then
    fail("the end", position)
  end
  return value
end
