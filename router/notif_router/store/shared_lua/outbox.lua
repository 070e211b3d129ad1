-- An outbox is one sorted set for all lanes. A delivery's score is its lane times LANE, plus its position.
-- The position is a count of additions, or after a move a time in milliseconds, which comes after any count.
-- Both stay under 2^44, and the sum under 2^53, where a double is still exact.
local LANE = 2 ^ 44

local function score_of(lane, position)
  return lane * LANE + position
end

local function length_of_lane(channel, lane)
  return redis.call('ZCOUNT', K.OUTBOX .. channel, score_of(lane, 0), score_of(lane + 1, 0) - 1)
end

-- Whether the lane takes one more from this source. Near the cap, asking counts as taking.
local function take_room(channel, id, lane, source)
  local cap, taken = LIMIT.OUTBOX_DELIVERIES, K.OUTBOX_TAKEN .. channel
  local is_short = redis.call('ZCARD', K.OUTBOX .. channel) < cap * LIMIT.OUTBOX_COUNTS_SOURCES_FROM
  if is_short or redis.call('ZSCORE', K.OUTBOX .. channel, id) then return true end
  local length = length_of_lane(channel, lane)
  if length < cap * LIMIT.OUTBOX_COUNTS_SOURCES_FROM then return true end
  if length >= cap * LIMIT.OUTBOX_RESERVE_UNTIL then return false end
  local added = redis.call('HINCRBY', taken, source, 1)
  if redis.call('TTL', taken) < 0 then redis.call('EXPIRE', taken, LIMIT.DAY) end
  return length < cap or added <= cap * LIMIT.OUTBOX_SHARE_OF_ONE_SOURCE
end

-- A delivery that is there already gets the new payload, and keeps the earlier of the two places.
local function enqueue(channel, id, lane, payload, is_critical)
  if is_critical then
    -- A failing channel is woken for it. The planner then decides whether it is tried early.
    redis.call('HSET', K.CHANNEL .. channel, 'critical_at', now_as_text)
    redis.call('ZADD', K.DUE, 'LT', now, channel)
  end
  local position = redis.call('HINCRBY', K.CHANNEL .. channel, 'additions', 1)
  redis.call('HSET', K.DELIVERIES, id, payload)
  redis.call('ZADD', K.OUTBOX .. channel, 'LT', score_of(lane, position), id)
  local not_before = tonumber(redis.call('HGET', K.CHANNEL .. channel, 'not_before')) or 0
  redis.call('ZADD', K.DUE, 'LT', math.max(now, not_before), channel)
end
