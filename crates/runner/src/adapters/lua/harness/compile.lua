-- Compiles files, and remembers the bytecode: insulation loads a module once for every spec file,
-- and few files change between runs. Bytecode is used only for the very text that it was made from.

local folder = import("harness/channel").settings.bytecode

local load, gsub = loadstring or load, string.gsub
local read, write, close = io.stdout.read, io.stdout.write, io.stdout.close

local compile = {}

--- By path.
---@type table<string, { key: string, code: string }>
local remembered = {}

---@param path string
---@return string
local function entry_for(path)
  return folder .. "/" .. gsub(string.sub(path, -200), "/", "+")
end

---@type fun(path: string, key: string): string?
local function recall(path, key)
  if remembered[path] and remembered[path].key == key then
    return remembered[path].code
  end
  local entry = folder and io.open(entry_for(path), "rb")
  if entry then
    return read(entry, #key) == key and read(entry, "*a") or nil, close(entry)
  end
end

--- An entry appears whole or not at all, since other workers may be reading it.
---@type fun(path: string, key: string, code: string)
local function keep(path, key, code)
  local draft = folder and entry_for(path) .. string.match(tostring(remembered), "%x*$")
  local entry = draft and io.open(draft, "wb")
  if entry then
    local is_written = write(entry, key, code)
    if not (close(entry) and is_written and os.rename(draft, entry_for(path))) then
      os.remove(draft)
    end
  end
end

--- Like `loadfile`, but that a byte order mark is no error on any version.
---@param path string
---@return function? chunk, string? problem
function compile.file(path)
  local file = io.open(path, "rb")
  local text = file and read(file, "*a")
  if not (file and close(file) and text) then
    return loadfile(path)
  end
  local key = #text .. " " .. path .. "\n" .. text
  local code = recall(path, key)
  local chunk = code and load(code, "@" .. path)
  if not chunk then
    local problem
    chunk, problem = load(gsub(gsub(text, "^\239\187\191", ""), "^#[^\n]*", ""), "@" .. path)
    if not chunk then
      return nil, problem
    end
    code = string.dump(chunk)
    keep(path, key, code)
  end
  remembered[path] = { key = key, code = code }
  return chunk
end

--- Lets `require` do the same. Whatever goes wrong is left for Lua's own searcher to put in words.
function compile.for_require()
  local searchers, search_path = package.searchers or package.loaders, package.searchpath
  local stock = searchers[2]
  searchers[2] = search_path and function(name)
    local path = type(package.path) == "string" and search_path(name, package.path)
    local chunk = path and compile.file(path)
    if chunk then
      return chunk, path
    end
    return stock(name)
  end or stock
end

return compile
