-- Writes JSON text.

local find, format, gsub = string.find, string.format, string.gsub

local json = {}

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }
ESCAPES["\b"], ESCAPES["\f"] = "\\b", "\\f"
for byte = 0, 31 do
  ESCAPES[string.char(byte)] = ESCAPES[string.char(byte)] or format("\\u%04x", byte)
end

--- Marks a table as an array, even when it is empty.
json.ARRAY = {}
--- A light userdata, as in mlua.
json.null = debug.upvalueid and debug.upvalueid(import, 1) or newproxy()

--- The inside of a JSON string.
---@param text string
---@return string
function json.escape(text)
  return find(text, '^[^%c"\\]*$') and text or (gsub(text, '[%c"\\]', ESCAPES))
end

--- The shortest text that reads back as this number.
---@param number number
---@return string
function json.number(number)
  local text = tostring(number)
  for digits = 15, 17 do
    text = tonumber(text) == number and text or format("%." .. digits .. "g", number)
  end
  return (gsub(text, ",", "."))
end

---@param value any
---@param depth integer
---@return string
local function encode(value, depth)
  local kind = type(value)
  if kind == "string" then
    return '"' .. json.escape(value) .. '"'
  elseif value == nil or value == json.null or kind == "number" and value - value ~= 0 then
    return "null"
  elseif kind == "number" then
    return json.number(value)
  elseif kind == "boolean" then
    return tostring(value)
  elseif kind ~= "table" then
    error("cannot write a " .. kind .. " as JSON", 0)
  elseif depth > 128 then
    error("cannot write a recursive table as JSON", 0)
  end
  local parts = {}
  if #value > 0 or getmetatable(value) == json.ARRAY then
    for at = 1, #value do
      parts[at] = encode(value[at], depth + 1)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in pairs(value) do
    if type(key) ~= "string" and type(key) ~= "number" then
      error("cannot write a " .. type(key) .. " as a JSON key", 0)
    end
    parts[#parts + 1] = encode(tostring(key), depth) .. ":" .. encode(item, depth + 1)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

---@param value any
---@return string
function json.encode(value)
  return encode(value, 0)
end

return json
