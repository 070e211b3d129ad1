-- Renew a channel's lease, and read some deliveries of each lane in `lanes`, which has a digit for each.
-- Gives the time, the number of additions so far, when a critical was last added,
-- and each delivery's id, lane, position, payload and progress.
local function read_lanes(channel, lease, skip, most, lanes)
  redis.call('HSET', K.CHANNEL .. channel, 'until', now + lease)
  local found = {}
  for digit in string.gmatch(lanes, '%d') do
    local lane = tonumber(digit)
    local first, last = score_of(lane, 0), score_of(lane + 1, 0) - 1
    local scored = redis.call('ZRANGEBYSCORE', K.OUTBOX .. channel, first, last, 'WITHSCORES', 'LIMIT', skip, most)
    for at = 1, #scored, 2 do
      local id, position = scored[at], scored[at + 1] - first
      local payload = redis.call('HGET', K.DELIVERIES, id) or ''
      table.insert(found, {id, lane, position, payload, redis.call('HGET', K.PROGRESS, id) or ''})
    end
  end
  local additions, critical_at = unpack(redis.call('HMGET', K.CHANNEL .. channel, 'additions', 'critical_at'))
  return {now_as_text, additions or '0', critical_at or '0', found}
end
