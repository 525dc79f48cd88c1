-- Compiles files, and remembers the result: insulation loads a module once for every spec file,
-- and few files change between runs. Bytecode is used only for the very text that it was made from.

local folder = import("harness/channel").settings.bytecode

local load, gsub, open = loadstring or load, string.gsub, io.open
local read, write, close, setvbuf = io.stdout.read, io.stdout.write, io.stdout.close, io.stdout.setvbuf

--- Most files take one system call to read, and no buffer is so large that it must be mapped.
local PIECE = 100000

local compile = {}

--- The modules that have been required, by path.
---@type table<string, { text: string, chunk: function }>
local required = {}

---@param path string
---@return string?
local function read_file(path)
  local file = open(path, "rb")
  if not file then
    return nil
  end
  setvbuf(file, "no")
  local pieces, piece, problem = {}
  repeat
    piece, problem = read(file, PIECE)
    pieces[#pieces + 1] = piece
  until not piece or #piece < PIECE
  close(file)
  return not problem and (#pieces == 1 and pieces[1] or table.concat(pieces)) or nil
end

---@param path string
---@return string
local function cache_path(path)
  return folder .. "/" .. gsub(string.sub(path, -200), "/", "+")
end

---@type fun(path: string, key: string): string?
local function read_cached(path, key)
  local entry = folder and read_file(cache_path(path))
  return entry and string.sub(entry, 1, #key) == key and string.sub(entry, #key + 1) or nil
end

--- An entry appears whole or not at all, since other workers may be reading it.
---@type fun(path: string, key: string, code: string)
local function write_cached(path, key, code)
  local draft = cache_path(path) .. string.match(tostring(required), "%x*$")
  local entry = open(draft, "wb")
  if entry then
    local is_written = write(entry, key, code)
    if not (close(entry) and is_written and os.rename(draft, cache_path(path))) then
      os.remove(draft)
    end
  end
end

---@param text string
---@param path string
---@return function? chunk, string? problem
local function compile_text(text, path)
  local key = #text .. " " .. path .. "\n" .. text
  local code = read_cached(path, key)
  local chunk, problem = code and load(code, "@" .. path)
  if not chunk then
    chunk, problem = load(gsub(gsub(text, "^\239\187\191", ""), "^#[^\n]*", ""), "@" .. path)
    if chunk and folder then
      write_cached(path, key, string.dump(chunk))
    end
  end
  return chunk, problem
end

--- Like `loadfile`, but it accepts a byte order mark on every version of Lua.
---@param path string
---@param shown string? what stack frames call the file
---@return function? chunk, string? problem
function compile.file(path, shown)
  local text = read_file(path)
  if not text then
    return loadfile(path)
  end
  return compile_text(text, shown or path)
end

--- Gives a chunk fresh globals, as it may have replaced its own when it last ran.
---@type fun(chunk: function, globals: table)
local reset_globals = setfenv or function(chunk, globals)
  debug.upvaluejoin(chunk, 1, function() return globals end, 1)
end

---@param path string
---@return function?
local function module_at(path)
  local text, known = read_file(path), required[path]
  if known and known.text == text then
    reset_globals(known.chunk, getfenv and getfenv(0) or _G)
    return known.chunk
  end
  local chunk = text and compile_text(text, path)
  required[path] = chunk and { text = text, chunk = chunk }
  return chunk
end

--- Makes `require` use the cache too. On any problem, Lua's own searcher takes over and gives its usual message.
function compile.for_require()
  local searchers, search_path = package.searchers or package.loaders, package.searchpath
  local stock = searchers[2]
  searchers[2] = search_path and function(name)
    local path = type(package.path) == "string" and search_path(name, package.path)
    local chunk = path and module_at(path)
    if chunk then
      return chunk, path
    end
    return stock(name)
  end or stock
end

return compile
