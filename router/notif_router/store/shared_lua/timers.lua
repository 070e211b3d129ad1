-- A timer that fires early only has its time worked out again.
local function fire_all_timers()
  for _, id in ipairs(redis.call('ZRANGE', K.TIMERS, 0, -1)) do redis.call('ZADD', K.TIMERS, 'LT', now, id) end
end
