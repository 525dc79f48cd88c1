-- `busted.subscribe` and `busted.publish`, by which helpers hook into a run.

local bus = {}

---@type { topic: string, callback: function, options: table, id: integer }[]
local subscribers = {}
local last_id = 0

--- Whether anything has subscribed, so that a run without subscribers publishes nothing.
bus.has_subscribers = false

---@param channel string[]
---@return string
local function topic_of(channel)
  return table.concat(channel, "/") .. "/"
end

---@type fun(channel: string[], callback: function, options: { predicate: function?, priority: integer? }?): table
function bus.subscribe(channel, callback, options)
  last_id, bus.has_subscribers = last_id + 1, true
  local subscriber = { topic = topic_of(channel), callback = callback, options = options or {}, id = last_id }
  local place = math.min(subscriber.options.priority or math.huge, #subscribers + 1)
  table.insert(subscribers, math.max(place, 1), subscriber)
  return subscriber
end

---@param id integer
---@return table? subscriber
function bus.unsubscribe(id)
  for at = #subscribers, 1, -1 do
    if subscribers[at].id == id then
      return table.remove(subscribers, at)
    end
  end
end

--- A subscriber lets the later ones hear the message by returning true as its second value.
---@param channel string[]
---@param ... any
function bus.publish(channel, ...)
  local topic = topic_of(channel)
  for _, subscriber in ipairs(copy(subscribers)) do
    local predicate = subscriber.options.predicate
    if topic:sub(1, #subscriber.topic) == subscriber.topic and (not predicate or predicate(...)) then
      local _, goes_on = subscriber.callback(...)
      if not goes_on then
        return
      end
    end
  end
end

return bus
