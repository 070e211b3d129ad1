-- The channels that are due, that nobody is serving and that were not just woken, each followed by
-- 1 if it is failing. They count as woken from now on. A lost wake-up is made again after `patience`.
local function claim_wakes(patience)
  local wakes = {}
  for _, channel in ipairs(redis.call('ZRANGEBYSCORE', K.DUE, '-inf', now + 0.001)) do
    local found = redis.call('HMGET', K.CHANNEL .. channel, 'until', 'woken', 'not_before')
    if (tonumber(found[1]) or 0) <= now and math.abs(now - (tonumber(found[2]) or 0)) >= patience then
      redis.call('HSET', K.CHANNEL .. channel, 'woken', now)
      table.insert(wakes, channel)
      table.insert(wakes, (tonumber(found[3]) or 0) > 0 and 1 or 0)
    end
  end
  return wakes
end
