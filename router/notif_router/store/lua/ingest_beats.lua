-- Move or remove deadlines.
-- ARGV: one "key run action seconds" a beat, separated by commas, then the payloads.
-- Returns: 1 if stored, and 1 if a worker has ever run here.
-- Invariant: the beat that ends an incident enters the same stream as its alert did, and so comes after it.
--include clock

local seen, index = redis.call('EXISTS', K.FORMAT), 1
for key, run, action, seconds in string.gmatch(ARGV[1], '(%x+) (%x+) (%a+) ([%d.]+)') do
  index = index + 1
  local id, missed = key .. ' ' .. run, redis.call('HGET', K.MISSED, key)
  local is_known = redis.call('HDEL', K.BEATS, '') + redis.call('HEXISTS', K.BEATS, id) == 1
  -- A run that was killed never beats again. One that has gone through whole shows that the job works.
  local ends_a_later_run = action == 'end' and is_known
  if action == 'end' then
    redis.call('ZREM', K.DEADLINES, id)
    redis.call('HDEL', K.BEATS, id)
  elseif action ~= 'arm' or not (is_known or missed) then
    if not is_known and redis.call('HLEN', K.BEATS) >= LIMIT.DEADLINES then
      redis.call('HINCRBY', K.COUNTS, 'beats_refused', 1)
      return {0, seen}
    end
    redis.call('ZADD', K.DEADLINES, now + seconds, id)
    redis.call('HSET', K.BEATS, id, seconds .. ' ' .. ARGV[index])
  end
  if missed and action ~= 'arm' and (missed == run or action == 'start' or ends_a_later_run) then
    redis.call('HDEL', K.MISSED, key)
    local command = '{"v":1,"id":"%s","command":"recover","target":"deadline %s","by":""}'
    redis.call('XADD', K.URGENT, '*', 'command', string.format(command, key .. time[1] .. time[2], key))
  end
end
return {1, seen}
