-- Read the next reports, and the jobs whose time has come.
-- ARGV: the most of each to read, and "1" if the caller has just seen Redis away.
-- Invariants: reports stay in their stream until a commit; no deadline counts as passed while a report that came
-- before it is unread, nor before the spools have had the time to drain after an outage.
--include clock
--include full_redis

local OUTAGE_AFTER, TIME_TO_DRAIN, OUTAGES_KEPT, MOST_BYTES = 5, 3, 50, 2 ^ 20
local most = tonumber(ARGV[1])
go_on_even_if_full()
local looked, table_digest, back_at = unpack(redis.call('HMGET', K.JOB_LOOKS, 'at', 'table', 'back_at'))
if looked and (ARGV[2] == '1' or now - looked > OUTAGE_AFTER) then
  redis.call('LPUSH', K.OUTAGES, looked .. ' ' .. now_as_text)
  redis.call('LTRIM', K.OUTAGES, 0, OUTAGES_KEPT - 1)
  redis.call('HSET', K.JOB_LOOKS, 'back_at', now_as_text)
  back_at = now
end
redis.call('HSET', K.JOB_LOOKS, 'at', now_as_text)

local heard_until, entries, bytes = now, {}, 0
for _, entry in ipairs(redis.call('XRANGE', K.REPORTS, '-', '+', 'COUNT', most + 1)) do
  local position, kind, payload = entry[1], entry[2][1], entry[2][2]
  if #entries == most or bytes > MOST_BYTES then
    heard_until = math.min(now, tonumber(string.match(position, '%d+')) / 1000)
    break
  end
  table.insert(entries, position .. ' ' .. kind .. ' ' .. payload)
  bytes = bytes + #payload
end
local is_just_back = back_at and math.abs(now - back_at) < TIME_TO_DRAIN
if is_just_back then heard_until = 0 end

local timers = redis.call('ZRANGEBYSCORE', K.JOB_TIMERS, '-inf', heard_until, 'LIMIT', 0, most)
return {
  'now', now_as_text,
  'heard_until', heard_until == now and now_as_text or string.format('%.3f', heard_until),
  'entries', entries,
  'timers', timers,
  'table', table_digest or '',
  'outages', #entries + #timers > 0 and redis.call('LRANGE', K.OUTAGES, 0, -1) or {},
}
