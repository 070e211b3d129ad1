-- Store the beats of a 0.2.0 producer that come over HTTP or from its spool, as that producer itself would.
-- ARGV: one "key run action seconds" a beat, separated by commas, then the payloads.
-- Returns: 1 if stored, and 1 if a worker has ever run here.
-- Invariant: a beat whose key is in MISSED is noted, for jobs/adopt_beats.lua.
--include clock
--include full_redis

local function sets_a_deadline(action, is_watched)
  if action == 'arm' then return not is_watched end
  if action == 'touch' then return is_watched end
  return true
end

local seen, index = redis.call('EXISTS', K.FORMAT), 1
go_on_even_if_full()
for key, run, action, seconds in string.gmatch(ARGV[1], '(%x+) (%x+) (%a+) ([%d.]+)') do
  index = index + 1
  local id, missed_run = key .. ' ' .. run, redis.call('HGET', K.MISSED, key)
  local is_known = redis.call('HEXISTS', K.BEATS, id) == 1
  if action == 'end' then
    redis.call('ZREM', K.DEADLINES, id)
    redis.call('HDEL', K.BEATS, id)
  elseif action == 'touch' and is_known then
    local period = tonumber(string.match(redis.call('HGET', K.BEATS, id), '%S*')) or seconds
    redis.call('ZADD', K.DEADLINES, now + period, id)
  elseif sets_a_deadline(action, is_known or missed_run) then
    if not is_known and redis.call('HLEN', K.BEATS) >= LIMIT.JOBS then
      redis.call('HINCRBY', K.COUNTS, 'runs_refused', 1)
      return {0, seen}
    end
    redis.call('ZADD', K.DEADLINES, now + seconds, id)
    redis.call('HSET', K.BEATS, id, seconds .. ' ' .. ARGV[index])
  end
  if missed_run and redis.call('SCARD', K.LATE_BEATS) < LIMIT.JOBS then
    redis.call('SADD', K.LATE_BEATS, table.concat({key, run, action, is_known and 1 or 0, missed_run}, ' '))
  end
end
return {1, seen}
