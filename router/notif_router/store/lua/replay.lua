-- Put something that was given up on back where it came from.
-- ARGV: id, then its channel, lane, delivery and progress; or, to have it routed anew, "" and perhaps an
-- event's id and payload.
-- Returns 1 if it was put back, 0 if it is no longer dead or its outbox is full.
-- Invariant: it is in exactly one of the two places.
--include clock
--include outbox

local id, channel = ARGV[1], ARGV[2] ~= '' and ARGV[2]
local payload = redis.call('HGET', K.DEAD, id)
if not payload or (channel and is_full(channel, id)) then return 0 end
unbury(id)
if channel then
  redis.call('HSET', K.PROGRESS, id, ARGV[5])
  enqueue(channel, id, ARGV[3], ARGV[4])
else
  redis.call('HDEL', K.HISTORY, ARGV[3] or id)
  redis.call('XADD', K.EVENTS, '*', 'event', ARGV[4] or payload)
  redis.call('HINCRBY', K.COUNTS, 'routed', -1)
end
return 1
