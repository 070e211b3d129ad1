-- ARGV: "1" if the caller has just seen Redis away, and the seconds without a look that count as an outage.
-- Returns the time, then each deadline that has passed, with its last beat.
-- Invariant: beats that an outage may have lost raise no alarm: after one, every deadline gets a whole period.
--include clock

local looked = tonumber(redis.call('GET', K.DEADLINES_SEEN)) or 0
redis.call('DEL', K.DEADLINES_SEEN)
redis.call('SET', K.DEADLINES_SEEN, now)
if ARGV[1] == '1' or now - looked > tonumber(ARGV[2]) then
  for _, id in ipairs(redis.call('ZRANGE', K.DEADLINES, 0, -1)) do
    redis.call('ZADD', K.DEADLINES, 'GT', now + string.match(redis.call('HGET', K.BEATS, id), '%S+'), id)
  end
end

local due = {string.format('%.6f', now)}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', K.DEADLINES, '-inf', now, 'LIMIT', 0, 200)) do
  table.insert(due, {id, redis.call('HGET', K.BEATS, id)})
end
return due
