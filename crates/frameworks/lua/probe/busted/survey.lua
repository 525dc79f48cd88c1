-- Prints, as a last line of JSON, what the runner must know before it can choose files.

local json = import("harness/json")

---@param words string[]
return function(words)
  local ok, options = pcall(import("busted/options"), words)
  if not ok then
    io.stderr:write(tostring(options), "\n")
    os.exit(1)
  end
  io.stdout:write("\n", json.encode({
    lua = options.lua,
    roots = setmetatable(options.ROOT, json.ARRAY),
    patterns = setmetatable(options.pattern, json.ARRAY),
    excluded = setmetatable(options["exclude-pattern"], json.ARRAY),
    recursive = options.recursive,
  }), "\n")
end
