-- Put a host's routing table in force, if it differs from the one that this host published last.
-- ARGV: host, digest, table, "1" when it is only the packaged fallback.
-- Invariant: a host that restarts with an unchanged file never undoes another host's change.
--include clock
--include full_redis
--include timers

local host, digest = ARGV[1], ARGV[2]
go_on_even_if_full()
-- This mends a copy that was damaged.
redis.call('HSET', K.TABLES, digest, ARGV[3])
redis.call('ZADD', K.TABLE_ORDER, 'NX', 0, digest)

local in_force = redis.call('HMGET', K.TABLE, 'digest', 'host')
if in_force[1] then
  if redis.call('HGET', K.PUBLISHED, host) == digest then return end
  if ARGV[4] == '1' and in_force[2] ~= host then return end
end
redis.call('ZADD', K.TABLE_ORDER, now, digest)
redis.call('HSET', K.TABLE, 'digest', digest, 'host', host, 'at', now)
redis.call('HSET', K.PUBLISHED, host, digest)
-- A live thread may have no further event, so it takes up the new rules now.
fire_all_timers()
for _, old in ipairs(redis.call('ZRANGE', K.TABLE_ORDER, 0, -LIMIT.ROUTING_TABLES - 1)) do
  if old ~= digest then
    redis.call('HDEL', K.TABLES, old)
    redis.call('ZREM', K.TABLE_ORDER, old)
  end
end
