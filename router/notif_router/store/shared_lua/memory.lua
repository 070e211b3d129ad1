-- The share of maxmemory in use, the bytes in use, and maxmemory.
-- The share and maxmemory are 0 when there is no limit, and all three when INFO is forbidden.
local function memory()
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then return 0, 0, 0 end
  local function number(name)
    local _, last = string.find(info, '\n' .. name .. ':', 1, true)
    return last and tonumber(string.match(info, '%d+', last)) or 0
  end
  -- Redis leaves its own buffers out when it compares with the limit, so we do too.
  local used, limit = number('used_memory') - number('mem_not_counted_for_evict'), number('maxmemory')
  if limit == 0 then return 0, used, 0 end
  return used / limit, used, limit
end
