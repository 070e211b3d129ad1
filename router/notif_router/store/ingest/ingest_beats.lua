-- Store the beats of an earlier release that come over HTTP or from its spool, as its own producer would.
-- ARGV: one "key run action seconds" a beat, separated by commas, then the payloads.
-- Returns: 1 if stored, and 1 if a worker has ever run here.
--include clock
--include full_redis

local seen, index = redis.call('EXISTS', K.FORMAT), 1
go_on_even_if_full()
for key, run, action, seconds in string.gmatch(ARGV[1], '(%x+) (%x+) (%a+) ([%d.]+)') do
  index = index + 1
  local id = key .. ' ' .. run
  local known = redis.call('HGET', K.BEATS, id)
  if action == 'end' then
    redis.call('ZREM', K.DEADLINES, id)
    redis.call('HDEL', K.BEATS, id)
  elseif action == 'touch' then
    if known then redis.call('ZADD', K.DEADLINES, now + (tonumber(string.match(known, '%S*')) or seconds), id) end
  elseif not (action == 'arm' and known) then
    if not known and redis.call('HLEN', K.BEATS) >= LIMIT.JOBS then return {0, seen} end
    redis.call('ZADD', K.DEADLINES, now + seconds, id)
    redis.call('HSET', K.BEATS, id, seconds .. ' ' .. ARGV[index])
  end
end
return {1, seen}
