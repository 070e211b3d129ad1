-- Give a channel's lease back, and say when the channel is next due.
-- ARGV: channel, token, the number of additions and the time of a critical as last seen, the due time or "",
-- "1" if it is failing.
-- Returns 1 when it is due at once, and then counts as woken.
-- Invariant: a delivery that was added after the worker's last look is not left waiting.
--include clock

local channel = K.CHANNEL .. ARGV[1]
if redis.call('HGET', channel, 'holder') ~= ARGV[2] then return 0 end
redis.call('HDEL', channel, 'holder', 'until', 'not_before', 'woken')

local due = tonumber(ARGV[5])
local additions, critical_at = unpack(redis.call('HMGET', channel, 'additions', 'critical_at'))
if ARGV[6] == '1' then
  redis.call('HSET', channel, 'not_before', due)
  if (critical_at or '0') ~= ARGV[4] then due = now end
elseif (additions or '0') ~= ARGV[3] then
  due = now
end
if not due then
  redis.call('ZREM', K.DUE, ARGV[1])
  return 0
end
redis.call('ZADD', K.DUE, math.max(due, now), ARGV[1])
if due > now then return 0 end
redis.call('HSET', channel, 'woken', now)
return 1
