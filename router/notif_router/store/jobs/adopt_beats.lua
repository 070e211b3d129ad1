-- Move the beats that 0.2.0 producers write to the stream of reports.
-- No arguments. Each entry is "time action run period payload".
-- Invariant: such a producer notes an end only for a deadline that exists, or for a key in MISSED. So each key that
-- was moved stays there, with its last beat, which the producer's script then copies into its note.
--include clock
--include full_redis

go_on_even_if_full()
for _, noted in ipairs(redis.call('SMEMBERS', K.LATE_BEATS)) do
  local run, action, beat = string.match(noted, '^%x+ (%x+) (%a+) %d (.* .*)')
  if action == 'end' or action == 'touch' then
    redis.call('XADD', K.REPORTS, '*', 'beat', table.concat({now_as_text, action, run, beat}, ' '))
  end
end
redis.call('DEL', K.LATE_BEATS)

local deadlines = redis.call('ZRANGE', K.DEADLINES, 0, -1, 'WITHSCORES')
for index = 1, #deadlines, 2 do
  local key, run = string.match(deadlines[index], '(%x*) ?(%x*)')
  local beat = redis.call('HGET', K.BEATS, deadlines[index]) or ''
  local at = deadlines[index + 1] - (tonumber(string.match(beat, '%S*')) or 0)
  redis.call('XADD', K.REPORTS, '*', 'beat', table.concat({string.format('%.3f', at), 'beat', run, beat}, ' '))
  if redis.call('HLEN', K.MISSED) < LIMIT.JOBS then redis.call('HSET', K.MISSED, key, beat) end
end
redis.call('DEL', K.DEADLINES, K.BEATS)
