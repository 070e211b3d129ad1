-- Have the event of a dead entry routed anew.
-- ARGV: the entry's id, the event's id, the event. Returns 1, or 0 if it is no longer dead.
-- Invariant: it is in exactly one of the two places, and is counted as accepted once.
--include clock
--include dead

local id, event_id, event = unpack(ARGV)
if redis.call('HEXISTS', K.DEAD, id) == 0 then return 0 end
remove_from_dead_list(id)
redis.call('HDEL', K.HISTORY, event_id)
redis.call('ZREM', K.FAILED_RUNS, event_id)
redis.call('XADD', K.EVENTS, '*', 'event', event)
redis.call('HINCRBY', K.COUNTS, 'routed', -1)
return 1
