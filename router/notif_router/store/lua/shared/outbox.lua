-- An outbox is one sorted set for all lanes. A delivery's score is its lane times LANE, plus its position.
-- The position is a count of additions, or after a move a time in milliseconds, which comes after any count.
-- Both stay under 2^44, and the sum under 2^53, where a double is still exact.
local LANE = 2 ^ 44

local function score_of(lane, position)
  return lane * LANE + position
end

local function is_full(channel, id)
  return redis.call('ZCARD', K.OUTBOX .. channel) >= LIMIT.OUTBOX_DELIVERIES
    and not redis.call('ZSCORE', K.OUTBOX .. channel, id)
end

-- A delivery that is there already gets the new payload, and keeps the earlier of the two places.
local function enqueue(channel, id, lane, payload)
  local position = redis.call('HINCRBY', K.CHANNEL .. channel, 'additions', 1)
  redis.call('HSET', K.DELIVERIES, id, payload)
  redis.call('ZADD', K.OUTBOX .. channel, 'LT', score_of(lane, position), id)
  local not_before = tonumber(redis.call('HGET', K.CHANNEL .. channel, 'not_before')) or 0
  redis.call('ZADD', K.DUE, 'LT', math.max(now, not_before), channel)
end
