-- Put a dead delivery back in its outbox.
-- ARGV: the entry's id, then the delivery's id, channel, lane, payload and progress.
-- Returns 1 if it was put back, 0 if it is no longer dead or its outbox is full.
-- Invariant: it is in exactly one of the two places.
--include clock
--include dead
--include outbox

local dead_id, id, channel, lane, payload, progress = unpack(ARGV)
if redis.call('HEXISTS', K.DEAD, dead_id) == 0 or length_of_lane(channel, lane) >= LIMIT.OUTBOX_DELIVERIES then
  return 0
end
remove_from_dead_list(dead_id)
redis.call('HSET', K.PROGRESS, id, progress)
enqueue(channel, id, lane, payload, false)
return 1
