-- `describe`, `it` and the other functions of spec files. They add to whichever block's body is running.

local session = import("harness/session")

local settings = session.settings

---@class Block
---@field descriptor "suite"|"file"|"describe"
---@field name string?
---@field prefix string the names of the blocks down to this one
---@field parent Block?
---@field file File?
---@field line integer?
---@field body function?
---@field mode "insulate"|"expose"?
---@field env table its globals
---@field child_metatable table the metatable of its children's globals
---@field children (Block|Spec)[]
---@field tests Spec[]
---@field hooks table<string, function[]>
---@field snapshot Snapshot?
---@field shuffle_seed integer?
---@field lazy_result { thrown: Thrown? }? set once its lazy setups have run

---@class Spec: Test
---@field descriptor "it"|"pending"
---@field name string

local tree = {
  --- The block whose body is running. Unset in tests and hooks.
  ---@type Block?
  open = nil,
  is_in_test_body = false,
  --- What the running test has passed to `finally`.
  ---@type function[]
  cleanups = {},
  --- The metatable of what `pending` throws in a test.
  PENDING = { __type = "pending", __tostring = function(pending) return tostring(pending.message) end },
}

---@param parent Block?
---@param block table
---@return Block
function tree.block(parent, block)
  block.parent, block.children, block.tests, block.hooks = parent, {}, {}, {}
  block.env = setmetatable({}, parent and parent.child_metatable or { __index = _G })
  block.child_metatable = { __index = block.env }
  return block
end

--- A global that only the bodies of tests have.
---@param cleanup function
function tree.finally(cleanup)
  table.insert(tree.cleanups, cleanup)
end

---@param name string
---@param patterns string[]
---@param mark string put before each pattern
---@return boolean
local function matches(name, patterns, mark)
  for _, pattern in ipairs(patterns) do
    if name:find(mark .. pattern) then
      return true
    end
  end
  return false
end

---@param name string
---@param wanted string[]
---@return boolean
local function has_tag(name, wanted)
  for _, tag in ipairs(wanted[1] and session.tags(name) or {}) do
    for _, other in ipairs(wanted) do
      if tag == other:gsub("^[#:]", "") then
        return true
      end
    end
  end
  return false
end

---@param word string
---@return Block
local function enclosing(word)
  return tree.open or error(("'%s' not supported inside current context block"):format(word), 3)
end

---@param options table busted's
---@return table<string, function>
function tree.api(options)
  local api = {}
  local has_filters = options.tags[1] or options["exclude-tags"][1] or options.filter[1]
    or options["filter-out"][1] or options.name[1]

  ---@type fun(name: string): boolean
  local function is_excluded(name)
    return matches(name, options["exclude-tags"], "#") or matches(name, options["filter-out"], "")
  end

  ---@type fun(name: string): boolean
  local function is_optional(name)
    local is_named = not options.name[1]
    for _, wanted in ipairs(options.name) do
      is_named = is_named or wanted == name
    end
    return is_excluded(name) or not is_named
      or options.tags[1] ~= nil and not matches(name, options.tags, "#")
      or options.filter[1] ~= nil and not matches(name, options.filter, "")
  end

  --- The body and setups of a block that is left out do not run: they may need what is not there.
  ---@type fun(name: string): boolean
  local function is_left_out(name)
    local is_asked_for = settings.by_name or has_tag(name, settings.include)
    return is_excluded(name) and not is_asked_for or has_tag(name, settings.exclude) and not settings.by_name
  end

  for word, mode in pairs({ describe = false, context = false, insulate = "insulate", expose = "expose" }) do
    api[word] = function(name, body)
      local parent = enclosing(word)
      if not body and type(name) == "function" then
        name, body = word, name
      elseif not body then
        return function(later) api[word](name, later) end
      end
      local full_name = parent.prefix .. tostring(name)
      if not is_left_out(full_name) then
        local block = { descriptor = "describe", name = name, prefix = full_name .. " ", body = body }
        block.file, block.mode = parent.file or error("a block must be in a spec file", 2), mode or nil
        block.line = session.line(block.file)
        table.insert(parent.children, tree.block(parent, block))
      end
    end
  end

  for word, descriptor in pairs({ it = "it", spec = "it", test = "it", pending = "pending" }) do
    api[word] = function(name, body)
      if word == "pending" and tree.is_in_test_body then
        error(setmetatable({ message = name }, tree.PENDING))
      end
      local parent = enclosing(word)
      if not body and type(name) == "function" then
        name, body = word, name
      elseif not body and word ~= "pending" then
        return function(later) api[word](name, later) end
      end
      local file, var = parent.file or error("a test must be in a spec file", 2), parent.prefix .. tostring(name)
      local test = session.test(file, var, session.line(file), parent, body)
      test.descriptor, test.name = descriptor, name
      if has_filters then
        test.optional = is_optional(var)
      end
      parent.children[#parent.children + 1], parent.tests[#parent.tests + 1] = test, test
    end
  end

  local timing = options.lazy and "lazy_" or "strict_"
  local hooks = { setup = timing .. "setup", teardown = timing .. "teardown" }
  for word in ("before_each after_each lazy_setup lazy_teardown strict_setup strict_teardown"):gmatch("%S+") do
    hooks[word] = word
  end
  for word, kind in pairs(hooks) do
    api[word] = function(name, body)
      local own = enclosing(word).hooks
      own[kind] = own[kind] or {}
      table.insert(own[kind], body or name)
    end
  end

  function api.randomize(...)
    local wanted, seed = ...
    seed = tonumber(wanted) or tonumber(seed) or options.seed
    enclosing("randomize").shuffle_seed = (wanted or select("#", ...) == 0) and seed or nil
  end

  return api
end

return tree
