-- Renew a channel's lease, and read some deliveries of each lane asked for.
-- ARGV: channel, token, the lease's seconds, how many to skip, how many to read, the lanes.
-- Invariant: a worker that has lost the lease learns it here, before its next request.
--include clock
--include full_redis
--include outbox
--include reading

if redis.call('HGET', K.CHANNEL .. ARGV[1], 'holder') ~= ARGV[2] then return redis.error_reply('LEASE_LOST') end
go_on_even_if_full()
return read_lanes(ARGV[1], ARGV[3], ARGV[4], ARGV[5], ARGV[6])
