-- `cru.emitter`.

---@class Emitter
---@field listeners { id: integer, event: any, handler: function, owner: any, once: boolean?, gone: boolean? }[]
---@field last_id integer
local Emitter = {}
Emitter.__index = Emitter

---@param emitter Emitter
---@param is_meant fun(listener: table): boolean
local function remove(emitter, is_meant)
  local kept = {}
  for _, listener in ipairs(emitter.listeners) do
    listener.gone = is_meant(listener)
    kept[#kept + 1] = not listener.gone and listener or nil
  end
  emitter.listeners = kept
end

---@type fun(self: Emitter, event: any, handler: function, owner: any): integer
function Emitter:on(event, handler, owner)
  self.last_id = self.last_id + 1
  table.insert(self.listeners, { id = self.last_id, event = event, handler = handler, owner = owner })
  return self.last_id
end

---@type fun(self: Emitter, event: any, handler: function, owner: any): integer
function Emitter:once(event, handler, owner)
  local id = self:on(event, handler, owner)
  self.listeners[#self.listeners].once = true
  return id
end

---@type fun(self: Emitter, event: any, id: integer)
function Emitter:off(event, id)
  remove(self, function(listener) return listener.event == event and listener.id == id end)
end

---@param event any? without one, every event
function Emitter:off_all(event)
  remove(self, function(listener) return event == nil or listener.event == event end)
end

---@param owner any
function Emitter:unregister_owner(owner)
  remove(self, function(listener) return owner ~= nil and listener.owner == owner end)
end

---@param event any
---@return integer
function Emitter:count(event)
  local count = 0
  for _, listener in ipairs(self.listeners) do
    count = count + (listener.event == event and 1 or 0)
  end
  return count
end

--- A handler that is added meanwhile waits for the next event.
---@param event any
---@param ... any
function Emitter:emit(event, ...)
  for _, listener in ipairs(copy(self.listeners)) do
    if listener.event == event and not listener.gone then
      if listener.once then
        self:off(event, listener.id)
      end
      local ok, thrown = pcall(listener.handler, ...)
      if not ok then
        _G.cru.log("warn", ("emitter handler error on '%s': %s"):format(tostring(event), tostring(thrown)))
      end
    end
  end
end

Emitter.emit_async = Emitter.emit

---@return Emitter
local function new()
  return setmetatable({ listeners = {}, last_id = 0 }, Emitter)
end

local shared = new()

return { new = new, global = function() return shared end }
