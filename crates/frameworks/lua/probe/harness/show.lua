-- Prints and compares any value, within bounds. Only `__tostring` is ever called, and protected.

local json = import("harness/json")

local show = {}

local MOST_BYTES = import("harness/channel").settings.longest_text
local MOST_DEPTH = 24
local WIDTH = 72

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

local KEYWORDS = {}
for word in ([[and break do else elseif end false for function goto if in local nil not or repeat
  return then true until while]]):gmatch("%a+") do
  KEYWORDS[word] = true
end

---@param text string
---@param room integer
---@return string kept, string mark
local function cut(text, room)
  if #text <= room then
    return text, ""
  end
  local kept = text:sub(1, room):gsub("[\192-\255][\128-\191]*$", "")
  return kept, ("… (%d more bytes)"):format(#text - #kept)
end

---@param bytes string
---@return string
local function numbered(bytes)
  return (bytes:gsub(".", function(byte) return ("\\%03d"):format(byte:byte()) end))
end

--- A byte over 127 and the continuation bytes after it, escaped unless they are one character.
---@param bytes string
---@return string
local function character(bytes)
  local lead = bytes:byte()
  local length = lead > 244 and 0 or lead >= 240 and 4 or lead >= 224 and 3 or lead >= 194 and 2
  return #bytes == length and bytes or numbered(bytes)
end

---@param text string
---@param room integer
---@return string
local function quoted(text, room)
  local kept, mark = cut(text, math.max(room, 200))
  kept = kept:gsub('[%c"\\]', function(byte) return ESCAPES[byte] or numbered(byte) end)
  return '"' .. kept:gsub("[\128-\255][\128-\191]*", character) .. '"' .. mark
end

---@param value any
---@return string? text if the value knows how to print itself
local function own_text(value)
  local meta = debug.getmetatable(value)
  if meta and rawget(meta, "__tostring") then
    local ok, text = pcall(tostring, value)
    return ok and type(text) == "string" and text or nil
  end
end

---@param a any
---@param b any
---@return boolean
local function in_order(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  end
  return (type(a) == "string" or type(a) == "number") and a < b
end

---@alias Printing { room: integer, open: table<table, boolean>, depth: integer, step: string }

---@param value any
---@param state Printing
---@param depth integer
---@return string
local function render(value, state, depth)
  local kind, text = type(value)
  if kind == "string" then
    text = quoted(value, state.room)
  elseif kind == "number" then
    text = json.number(value)
  elseif value == json.null then
    text = "null"
  elseif kind ~= "table" then
    local ok, plain = pcall(tostring, value)
    text = ok and type(plain) == "string" and cut(plain, 200) or "<" .. kind .. ">"
  elseif state.open[value] or depth >= state.depth then
    text = state.open[value] and "<cycle>" or "{…}"
  end
  state.room = state.room - #(text or "") - 2 - depth
  if text then
    return text
  end

  local length, keys, parts = 0, {}, {}
  while rawget(value, length + 1) ~= nil do
    length = length + 1
  end
  for key in next, value do
    local is_listed = type(key) == "number" and key >= 1 and key <= length and key % 1 == 0
    if not is_listed then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys, in_order)
  state.open[value] = true
  for at = 1, length + #keys do
    if state.room <= 0 then
      parts[at] = ("… (%d more)"):format(length + #keys - at + 1)
      break
    end
    local key, label = at, ""
    if at > length then
      key = keys[at - length]
      local is_name = type(key) == "string" and #key < WIDTH and key:find("^[%a_][%w_]*$") and not KEYWORDS[key]
      label = (is_name and key or "[" .. render(key, state, depth + 1) .. "]") .. " = "
      state.room = state.room - #label
    end
    parts[at] = label .. render(rawget(value, key), state, depth + 1)
  end
  state.open[value] = nil

  local line, indent = table.concat(parts, ", "), "\n" .. state.step:rep(depth)
  if #parts == 0 then
    return (cut(own_text(value) or "{}", 200))
  elseif #line + #indent <= WIDTH and not line:find("\n") then
    return "{ " .. line .. " }"
  end
  return "{" .. indent .. state.step .. table.concat(parts, "," .. indent .. state.step) .. "," .. indent .. "}"
end

--- A value as Lua source, with sorted keys.
---@param value any
---@param depth integer?
---@param step string? one level of indentation
---@return string
function show.value(value, depth, step)
  return render(value, { room = MOST_BYTES, open = {}, depth = depth or MOST_DEPTH, step = step or "  " }, 0)
end

--- A value that was thrown, as text for people.
---@param value any
---@return string
function show.message(value)
  local kept, mark = cut(type(value) == "string" and value or own_text(value) or show.value(value), MOST_BYTES)
  return kept .. mark
end

--- What only `left` has, and what only `right` has. Both are nil if the tables are deeply equal.
---@param left table
---@param right table
---@param compared table? pairs of tables that were met before, with their difference
---@return table?, table?
function show.difference(left, right, compared)
  compared = compared or {}
  compared[left] = compared[left] or {}
  local only = compared[left][right]
  if only then
    return only[1], only[2]
  end
  -- Within a cycle, the pair counts as equal until something else says otherwise.
  only = {}
  compared[left][right] = only
  ---@type fun(side: integer, key: any, value: any)
  local function add(side, key, value)
    if value ~= nil then
      only[side] = only[side] or {}
      only[side][key] = value
    end
  end
  for key, a in next, left do
    local b = rawget(right, key)
    if not rawequal(a, b) and type(a) == "table" and type(b) == "table" then
      a, b = show.difference(a, b, compared)
    elseif a == b then
      a, b = nil, nil
    end
    add(1, key, a)
    add(2, key, b)
  end
  for key, b in next, right do
    if rawget(left, key) == nil then
      add(2, key, b)
    end
  end
  return only[1], only[2]
end

return show
