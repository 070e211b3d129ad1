-- Renew a channel's lease, and read some deliveries of each lane in `lanes`, which is a digit each.
-- Gives the time, the number of additions so far, and for each delivery its id, score, payload and progress.
local function read_lanes(name, lease, skip, most, lanes)
  local channel, found = K.CHANNEL .. name, {}
  redis.call('HDEL', channel, 'until')
  redis.call('HSET', channel, 'until', now + lease)
  for lane in string.gmatch(lanes, '%d') do
    local from = lane * LANE
    local ids = redis.call('ZRANGEBYSCORE', K.OUTBOX .. name, from, from + LANE - 1, 'WITHSCORES', 'LIMIT', skip, most)
    for at = 1, #ids, 2 do
      local id = ids[at]
      table.insert(found, {
        id, ids[at + 1], redis.call('HGET', K.DELIVERIES, id) or '', redis.call('HGET', K.PROGRESS, id) or ''})
    end
  end
  return {string.format('%.6f', now), redis.call('HGET', channel, 'additions') or '0', found}
end
