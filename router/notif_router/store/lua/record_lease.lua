-- ARGV: the worker's name, the lease's milliseconds. Returns 1 if it holds the lease.
-- Invariant: one record worker writes at a time.
--include full_redis

local holder = redis.call('GET', K.RECORD_LEASE)
if holder and holder ~= ARGV[1] then return 0 end
go_on_even_if_full()
redis.call('SET', K.RECORD_LEASE, ARGV[1], 'PX', ARGV[2])
return 1
