-- Take a record that has become readable off the dead list.
-- ARGV: its id there, then for one that goes back its hash and its field. Returns 1, or 0 if it is no longer dead.
-- Invariant: a record that has taken its place since then stays.
--include clock
--include dead

local dead_id, hash, field = unpack(ARGV)
local stored = redis.call('HGET', K.DEAD, dead_id)
if not stored then return 0 end
remove_from_dead_list(dead_id)
-- When the timer fires, the route worker lists the record again.
if hash and redis.call('HSETNX', hash, field, stored) == 1 then redis.call('ZADD', K.TIMERS, 0, field) end
return 1
