-- ARGV: the worker's name, the lease's milliseconds. Returns 1 if it holds the lease.
-- Invariant: one record worker writes at a time.
--include full_redis

local holder = redis.call('GET', K.RECORD_LEASE)
-- A lease with more time left than it was given dates from before the clock was set back.
if holder and holder ~= ARGV[1] and redis.call('PTTL', K.RECORD_LEASE) <= LIMIT.RECORD_LEASE_SECONDS * 1000 then return 0 end
go_on_even_if_full()
redis.call('SET', K.RECORD_LEASE, ARGV[1], 'PX', ARGV[2])
return 1
