-- Runs blocks in busted's order: a body to its end, its setups, its children, its teardowns.
-- A nested body may use what a setup made, so tests are offered one block at a time.

local bus = import("busted/bus")
local scope = import("busted/scope")
local session = import("harness/session")
local tree = import("busted/tree")

local attempt, switch, settings = import("harness/guard").attempt, scope.switch, session.settings

local STATUSES = { failed = "failure", errored = "error", skipped = "pending" }

local execute = {}

--- How many tests have started.
local started = 0
--- The last failure of a setup that has been reported under a test.
---@type Thrown?
local reported_setup_failure

--- Runs all of a block's hooks of one kind, with that block's globals.
---@param block Block
---@param kind string
---@return Thrown? first
local function run_hooks(block, kind)
  local hooks, first = block.hooks[kind], nil
  if hooks and not settings.list then
    switch(block.env, block.env)
    for _, hook in ipairs(hooks) do
      local thrown = attempt(hook)
      first = first or thrown
    end
  end
  return first
end

---@param moment "start"|"end"
---@param kind string
---@param ... any
---@return Thrown?
local function publish(moment, kind, ...)
  if bus.has_subscribers and not settings.list then
    local count, arguments = select("#", ...), { ... }
    return attempt(function() bus.publish({ kind, moment }, unpack(arguments, 1, count)) end)
  end
end

---@param test Spec
---@param thrown Thrown?
---@param hook string?
local function blame(test, thrown, hook)
  if thrown and getmetatable(thrown.value) == tree.PENDING then
    session.skip(test, thrown.value.message and tostring(thrown.value.message))
  elseif thrown then
    session.fail(test, thrown, hook)
  end
end

---@param block Block
---@return Thrown?
local function set_up_lazily(block)
  if not block.lazy_result then
    local inherited = block.parent and set_up_lazily(block.parent)
    if inherited then
      return inherited
    end
    block.lazy_result = { thrown = run_hooks(block, "lazy_setup") }
  end
  return block.lazy_result.thrown
end

---@param block Block
---@return Thrown?, Block reached the innermost block whose hooks have run
local function prepare(block)
  if block.parent then
    local thrown, reached = prepare(block.parent)
    if thrown then
      return thrown, reached
    end
  end
  return block.hooks.before_each and run_hooks(block, "before_each"), block
end

---@param test Spec
---@param block Block
local function run_body(test, block)
  local globals, cleanups = setmetatable({ finally = tree.finally }, block.child_metatable), tree.cleanups
  switch(globals, globals)
  tree.is_in_test_body = true
  local thrown = attempt(test.body)
  tree.is_in_test_body = false
  if thrown then
    blame(test, thrown)
  end
  while cleanups[1] do
    blame(test, attempt(table.remove(cleanups)))
  end
end

---@param test Spec
---@param block Block
---@param broken Thrown? from the setup of this block or one around it
local function run_test(test, block, broken)
  local reached
  if test.descriptor == "pending" then
    session.skip(test, "pending")
  else
    broken = broken or set_up_lazily(block)
    if broken then
      reported_setup_failure = broken
      return blame(test, broken, "setup")
    end
    broken, reached = prepare(block)
    if broken then
      blame(test, broken, "before_each")
    end
  end
  if bus.has_subscribers and not broken then
    blame(test, publish("start", "test", test, block), "a subscriber")
  end
  if not test.outcome then
    run_body(test, block)
  end
  if bus.has_subscribers and not broken then
    blame(test, publish("end", "test", test, block, STATUSES[test.outcome] or "success"), "a subscriber")
  end
  while reached do
    if reached.hooks.after_each then
      blame(test, run_hooks(reached, "after_each"), "after_each")
    end
    reached = reached.parent
  end
end

local has_shuffled = false

--- A seed gives the order that it gives under busted.
---@param items { name: any }[]
---@param is_sorted boolean?
---@param seed integer?
function execute.order(items, is_sorted, seed)
  if is_sorted then
    table.sort(items, function(a, b) return tostring(a.name) < tostring(b.name) end)
  elseif seed then
    if not has_shuffled then
      session.note(("the order is shuffled, with the seed %d"):format(seed))
    end
    has_shuffled = true
    math.randomseed(seed)
    for last = #items, 2, -1 do
      local other = math.random(last)
      items[last], items[other] = items[other], items[last]
    end
  end
end

--- Reports what a block's own code threw, under its last test if that is the one still held.
---@param block Block
---@param before integer how many tests had started before the block
---@param thrown Thrown?
---@param hook string
local function blame_block(block, before, thrown, hook)
  if thrown and started > before and session.held() then
    session.fail(session.held(), thrown, hook)
  elseif thrown then
    local place = block.descriptor == "describe" and ('"%s"'):format(block.prefix:sub(1, -2)) or block.name
    session.suite_error(block.file, thrown, ("%s of %s failed"):format(hook, place))
  end
end

---@param block Block
---@return boolean whether it holds only tests, none of which will run
local function has_no_picked_test(block)
  for _, child in ipairs(block.children) do
    if child.children or child.picked then
      return false
    end
  end
  return block.tests[1] ~= nil
end

--- Runs a block's children between its setups and teardowns. Under a broken setup the bodies of
--- blocks still run, to find the tests that it prevents, but no hook or test does.
---@param block Block
---@param options table
---@param broken Thrown?
function execute.children(block, options, broken)
  -- If the user has selected none of the block's tests, a failure of its hooks is not reported.
  local before, is_unselected = started, not settings.takes_all and has_no_picked_test(block)
  -- Its teardown may be what ended the last process.
  if is_unselected and settings.is_restart then
    return
  end
  if block.file and block.hooks.strict_setup then
    session.loading(block.file)
  end
  local own = not broken and run_hooks(block, "strict_setup") or nil
  for _, child in ipairs(block.children) do
    if session.stopped then
      if child.children and block.file then
        block.file.is_cut = true
      end
    elseif child.children then
      execute.block(child, options, broken or own)
    elseif child.picked then
      started = started + 1
      session.start(child)
      run_test(child, block, broken or own)
      session.finish(child)
    end
  end
  local function tear_down(kind)
    if block.file and block.hooks[kind] and not session.held() then
      session.loading(block.file)
    end
    local thrown = run_hooks(block, kind)
    blame_block(block, before, not is_unselected and thrown or nil, "teardown")
  end
  if own ~= reported_setup_failure and not is_unselected then
    blame_block(block, before, own, "setup")
  end
  if block.lazy_result then
    tear_down("lazy_teardown")
  end
  if not broken then
    tear_down("strict_teardown")
  end
end

---@param block Block
---@return Thrown?
local function define(block)
  local thrown
  if block.descriptor == "file" then
    block.body, thrown = session.compile(block.file)
    if thrown then
      return thrown
    end
    scope.adopt(block.body)
  end
  local outer = block.parent.parent
  switch(block.env, block.mode == "expose" and outer.env or block.env)
  tree.open = block
  thrown = attempt(block.body)
  tree.open = nil
  return thrown
end

---@param block Block a file or a describe
---@param options table
---@param broken Thrown?
function execute.block(block, options, broken)
  local file, before = block.file, started
  if block.descriptor == "file" then
    session.enter(file)
  end
  session.loading(file)
  block.snapshot = block.mode == "insulate" and scope.save() or nil
  block.shuffle_seed = options["shuffle-tests"] and options.seed or nil
  local thrown = publish("start", block.descriptor, block, block.parent) or define(block)
  if not thrown then
    execute.order(block.children, options["sort-tests"], block.shuffle_seed)
    if block.tests[1] then
      session.offer(block.tests, true)
    end
    execute.children(block, options, broken)
  else
    local place = block.descriptor == "file" and "" or (' in "%s"'):format(block.prefix:sub(1, -2))
    session.suite_error(file, thrown, "cannot load " .. file.ns .. place)
  end
  blame_block(block, before, publish("end", block.descriptor, block, block.parent), "a subscriber")
  if block.mode == "expose" and block.parent.snapshot then
    block.parent.snapshot = scope.save()
  elseif block.snapshot then
    scope.restore(block.snapshot)
  end
  if block.descriptor == "file" then
    session.leave(file)
  end
  -- What the tests hold on to can now be collected.
  block.children, block.tests, block.body, block.hooks = {}, {}, nil, {}
end

---@param suite Block
---@param options table
function execute.suite(suite, options)
  local thrown = publish("start", "suite", suite, 1, 1)
  if not thrown then
    execute.children(suite, options)
  end
  local at_end = publish("end", "suite", suite, 1, 1)
  blame_block(suite, started, thrown or at_end or attempt(function() bus.publish({ "exit" }) end), "a subscriber")
end

return execute
