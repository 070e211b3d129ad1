-- Renew a channel's lease, and read some deliveries of each lane asked for.
-- ARGV: channel, token, the lease's seconds, how many to skip, how many to read, the lanes.
-- Returns the time, the number of additions so far, and for each delivery its score, payload and progress.
-- Invariant: a worker that has lost the lease learns it here, before its next request.
--include clock
--include outbox

local channel = K.CHANNEL .. ARGV[1]
if redis.call('HGET', channel, 'holder') ~= ARGV[2] then return redis.error_reply('LEASE_LOST') end
redis.call('HDEL', channel, 'until')
redis.call('HSET', channel, 'until', now + ARGV[3])

local found = {}
for index = 6, #ARGV do
  local from = ARGV[index] * LANE
  local ids = redis.call(
    'ZRANGEBYSCORE', K.OUTBOX .. ARGV[1], from, from + LANE - 1, 'WITHSCORES', 'LIMIT', ARGV[4], ARGV[5])
  for at = 1, #ids, 2 do
    local id = ids[at]
    table.insert(found, {
      id, ids[at + 1], redis.call('HGET', K.DELIVERIES, id) or '', redis.call('HGET', K.PROGRESS, id) or ''})
  end
end
return {string.format('%.6f', now), redis.call('HGET', channel, 'additions') or '0', found}
