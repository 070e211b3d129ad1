-- A delivery's score is its lane times this, plus its position in the lane.
local LANE = 2 ^ 44

local function unbury(id)
  redis.call('HDEL', K.DEAD, id)
  redis.call('HDEL', K.DEAD_WHY, id)
  return redis.call('ZREM', K.DEAD_ORDER, id)
end

-- Past the cap the oldest dead delivery is forgotten, and counted.
local function bury(id, payload, reason)
  redis.call('HSET', K.DEAD, id, payload)
  redis.call('HSET', K.DEAD_WHY, id, reason)
  redis.call('ZADD', K.DEAD_ORDER, now, id)
  if redis.call('ZCARD', K.DEAD_ORDER) > LIMIT.DEAD_DELIVERIES then
    unbury(redis.call('ZRANGE', K.DEAD_ORDER, 0, 0)[1])
    redis.call('HINCRBY', K.COUNTS, 'dead_forgotten', 1)
  end
end

local function is_full(channel, id)
  return redis.call('ZCARD', K.OUTBOX .. channel) >= LIMIT.OUTBOX_DELIVERIES
    and not redis.call('ZSCORE', K.OUTBOX .. channel, id)
end

-- A delivery that is there already gets the new payload, and keeps the earlier of the two places.
local function enqueue(channel, id, lane, payload)
  local place = lane * LANE + redis.call('HINCRBY', K.CHANNEL .. channel, 'additions', 1)
  redis.call('HSET', K.DELIVERIES, id, payload)
  redis.call('ZADD', K.OUTBOX .. channel, 'LT', place, id)
  local not_before = tonumber(redis.call('HGET', K.CHANNEL .. channel, 'not_before')) or 0
  redis.call('ZADD', K.DUE, 'LT', math.max(now, not_before), channel)
end
