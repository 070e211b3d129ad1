-- ARGV: "1" if the caller has just seen Redis away, and the seconds without a look that count as an outage.
-- Returns the time, the late beats, and each deadline that has passed with its last beat.
-- Invariant: beats that an outage may have lost raise no alarm: after one, every deadline gets a whole period.
--include clock
--include full_redis

local MOST = 200
local looked = tonumber(redis.call('GET', K.DEADLINES_SEEN)) or 0
go_on_even_if_full()
redis.call('SET', K.DEADLINES_SEEN, now)
if ARGV[1] == '1' or now - looked > tonumber(ARGV[2]) then
  for _, id in ipairs(redis.call('ZRANGE', K.DEADLINES, 0, -1)) do
    local period = tonumber(string.match(redis.call('HGET', K.BEATS, id) or '', '%S*')) or 0
    redis.call('ZADD', K.DEADLINES, 'GT', now + period, id)
  end
end

local due = {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', K.DEADLINES, '-inf', now, 'LIMIT', 0, MOST)) do
  table.insert(due, {id, redis.call('HGET', K.BEATS, id) or ''})
end
return {now_as_text, redis.call('SMEMBERS', K.LATE_BEATS), due}
