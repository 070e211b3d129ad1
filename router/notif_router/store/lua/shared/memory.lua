-- The share of maxmemory in use, and maxmemory. Both are 0 when there is no limit or INFO is forbidden.
local function memory()
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then return 0, 0 end
  local function number(name)
    local _, last = string.find(info, '\n' .. name .. ':', 1, true)
    return last and tonumber(string.match(info, '%d+', last)) or 0
  end
  local limit = number('maxmemory')
  if limit == 0 then return 0, 0 end
  return (number('used_memory') - number('mem_not_counted_for_evict')) / limit, limit
end
