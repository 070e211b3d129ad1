-- Notice that the clock was set back, and bring forward whatever would otherwise wait for it to catch up.
-- No arguments. Returns by how many seconds it went back, or 0.
-- Invariant: a timer or a channel that is looked at early only has its time worked out again.
--include clock
--include full_redis
--include timers

local went_back = (tonumber(redis.call('GET', K.CLOCK)) or now) - now
go_on_even_if_full()
redis.call('SET', K.CLOCK, now_as_text)
if went_back < LIMIT.CLOCK_SLACK_SECONDS then return 0 end

for _, channel in ipairs(redis.call('ZRANGE', K.DUE, 0, -1)) do
  redis.call('HDEL', K.CHANNEL .. channel, 'not_before', 'woken', 'critical_at')
  redis.call('ZADD', K.DUE, 'LT', now, channel)
end
fire_all_timers()
redis.call('ZUNIONSTORE', K.JOB_TIMERS, 1, K.JOB_KEYS)
return math.floor(went_back)
