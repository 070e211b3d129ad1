local function remove_from_dead_list(id)
  redis.call('HDEL', K.DEAD, id)
  redis.call('HDEL', K.DEAD_WHY, id)
  redis.call('ZREM', K.DEAD_ORDER, id)
  redis.call('ZREM', K.UNREADABLE, id)
end

-- Past the cap the oldest entry is deleted, and counted.
local function add_to_dead_list(id, payload, reason)
  redis.call('HSET', K.DEAD, id, payload)
  redis.call('HSET', K.DEAD_WHY, id, reason)
  redis.call('ZADD', K.DEAD_ORDER, now, id)
  if redis.call('ZCARD', K.DEAD_ORDER) > LIMIT.DEAD_DELIVERIES then
    remove_from_dead_list(redis.call('ZRANGE', K.DEAD_ORDER, 0, 0)[1])
    redis.call('HINCRBY', K.COUNTS, 'dead_forgotten', 1)
  end
end
local OUTBOX_WAS_FULL = [[{"template": "its channel's outbox was full"}]]
