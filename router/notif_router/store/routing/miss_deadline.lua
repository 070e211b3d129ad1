-- ARGV: a deadline's id, and the event that reports it.
-- Invariant: a missed deadline makes one event, and none if a beat has come since it was read.
--include clock

if (tonumber(redis.call('ZSCORE', K.DEADLINES, ARGV[1])) or math.huge) > now then return 0 end
redis.call('ZREM', K.DEADLINES, ARGV[1])
redis.call('HDEL', K.BEATS, ARGV[1])
local key, run = string.match(ARGV[1], '(%x+) (%x+)')
redis.call('HSET', K.MISSED, key, run)
redis.call('XADD', K.FIRST, '*', 'event', ARGV[2])
return 1
