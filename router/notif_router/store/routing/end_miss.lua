-- ARGV: a late beat as it was noted, its key, the run that was missed, and the command that ends its incident.
-- Invariant: the command enters the same stream as the alert did, and so comes after it.
redis.call('SREM', K.LATE_BEATS, ARGV[1])
if redis.call('HGET', K.MISSED, ARGV[2]) ~= ARGV[3] then return 0 end
redis.call('HDEL', K.MISSED, ARGV[2])
redis.call('XADD', K.FIRST, '*', 'command', ARGV[4])
return 1
