-- Runs a plugin that was written for Crucible before `expect`, when some modules were also globals.

local test_mocks = import("crucible/mocks")
local setup = test_mocks.setup

---@param overrides table<string, table>?
function test_mocks.setup(overrides)
  setup(overrides)
  local cru, kiln = _G.cru, overrides and overrides.paths and overrides.paths.kiln
  function cru.paths.kiln()
    return kiln ~= false and (kiln or "/mock/kiln") or error("kiln path not configured", 0)
  end
  --- An absolute part starts the path afresh.
  function cru.paths.join(...)
    local path = ""
    for _, part in ipairs({ ... }) do
      path = (path == "" or part:find("^/")) and part or path:gsub("/?$", "/", 1) .. part
    end
    return path
  end
  _G.http, _G.fs, _G.paths = cru.http, cru.fs, cru.paths
end

return import("crucible/run")
