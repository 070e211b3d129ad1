-- Move a record that cannot be read to the dead list.
-- ARGV: its hash, its field there, its SHA-1, its id in the dead list, the reason, then the sorted sets that list it.
-- Returns 1 if it was moved. Invariant: a record that was replaced since it was read stays.
--include clock
--include dead

local hash, field, checksum, dead_id, reason = unpack(ARGV, 1, 5)
local stored = redis.call('HGET', hash, field) or ''
if redis.sha1hex(stored) ~= checksum then return 0 end
redis.call('HDEL', hash, field)
redis.call('HDEL', K.SEARCH, field)
for index = 6, #ARGV do redis.call('ZREM', ARGV[index], field) end
add_to_dead_list(dead_id, stored, reason)
redis.call('ZADD', K.UNREADABLE, now, dead_id)
return 1
