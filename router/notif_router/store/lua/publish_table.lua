-- Put a host's routing table in force, if it differs from the one that this host published last.
-- ARGV: host, digest, table, "1" when it is only the packaged fallback, then the channels that it names.
-- Invariant: a host that restarts with an unchanged file never undoes another host's change.
--include clock
--include full_redis

local host, digest = ARGV[1], ARGV[2]
go_on_even_if_full()
-- This mends a copy that was damaged, and leaves a table that this host can read if the one in force is not.
redis.call('HSET', K.TABLES, digest, ARGV[3])
redis.call('ZADD', K.TABLE_ORDER, 'NX', 0, digest)
for index = 5, #ARGV do redis.call('SADD', K.KNOWN_CHANNELS, ARGV[index]) end

local in_force = redis.call('HMGET', K.TABLE, 'digest', 'host')
if in_force[1] then
  if redis.call('HGET', K.PUBLISHED, host) == digest then return end
  if ARGV[4] == '1' and in_force[2] ~= host then return end
end
redis.call('ZADD', K.TABLE_ORDER, now, digest)
redis.call('HSET', K.TABLE, 'digest', digest, 'host', host, 'at', now)
redis.call('HSET', K.PUBLISHED, host, digest)
-- A live incident may have no further event, so its timer fires now and it takes up the new rules.
for _, live in ipairs({K.LIVE, K.LIVE_GROUPS}) do
  for _, id in ipairs(redis.call('ZRANGE', live, 0, -1)) do redis.call('ZADD', K.TIMERS, 'LT', now, id) end
end
for _, old in ipairs(redis.call('ZRANGE', K.TABLE_ORDER, 0, -LIMIT.ROUTING_TABLES - 1)) do
  if old ~= digest then
    redis.call('HDEL', K.TABLES, old)
    redis.call('ZREM', K.TABLE_ORDER, old)
  end
end
