-- Take a channel's lease.
-- ARGV: channel, token, the lease's seconds.
-- Returns the channel's state and the digest of the table in force, or nothing if another worker has it.
-- Invariant: one worker at a time posts to a channel. The channel stays due, so a dead holder is replaced.
--include clock
--include leases

local channel = K.CHANNEL .. ARGV[1]
-- Being a deletion, this also lets the script go on in a full Redis.
redis.call('HDEL', channel, 'woken')
if still_holds(redis.call('HGET', channel, 'until'), tonumber(ARGV[3])) then return nil end
redis.call('HSET', channel, 'holder', ARGV[2], 'until', now + ARGV[3])
return {redis.call('HGET', channel, 'state') or '', redis.call('HGET', K.TABLE, 'digest') or ''}
