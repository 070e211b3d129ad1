-- Put a record that has been mended back from the dead list.
-- ARGV: its id there, its hash, its field. Returns 1 if it was put back.
-- Invariant: a record that has taken its place since then stays.
--include clock
--include dead

local dead_id, hash, field = unpack(ARGV)
local stored = redis.call('HGET', K.DEAD, dead_id)
if not stored or redis.call('HSETNX', hash, field, stored) == 0 then return 0 end
remove_from_dead_list(dead_id)
-- When the timer fires, the route worker lists the record again.
redis.call('ZADD', K.TIMERS, 0, field)
return 1
