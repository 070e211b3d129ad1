-- Report what the producers of earlier releases have done to their deadlines since the last call.
-- No arguments. Each entry is "time action run period payload".
-- Invariant: the deadlines stay where they are, since such a producer ends a run by deleting one.
--include clock
--include full_redis

local function report(id, at, action, beat)
  local run = string.match(id, ' (%x+)') or ''
  redis.call('XADD', K.REPORTS, '*', 'beat', table.concat({string.format('%.3f', at), action, run, beat or ''}, ' '))
end

local function scores(key)
  local listed, by_id = redis.call('ZRANGE', key, 0, -1, 'WITHSCORES'), {}
  for index = 1, #listed, 2 do by_id[listed[index]] = listed[index + 1] end
  return by_id
end

go_on_even_if_full()
local deadlines, adopted = scores(K.DEADLINES), scores(K.ADOPTED_DEADLINES)
for id, due_at in pairs(deadlines) do
  if due_at ~= adopted[id] then
    local beat = redis.call('HGET', K.BEATS, id) or ''
    report(id, due_at - (tonumber(string.match(beat, '%S*')) or 0), 'beat', beat)
    redis.call('ZADD', K.ADOPTED_DEADLINES, due_at, id)
    redis.call('HSET', K.ADOPTED_BEATS, id, beat)
  end
end
for id, due_at in pairs(adopted) do
  -- A heartbeat's run is "0". A watchdog that was killed never deletes its own.
  local was_killed = string.sub(id, -2) ~= ' 0' and deadlines[id] == due_at and now - due_at > 7 * LIMIT.DAY
  if not deadlines[id] then report(id, now, 'end', redis.call('HGET', K.ADOPTED_BEATS, id)) end
  if was_killed or not deadlines[id] then
    for _, key in ipairs({K.DEADLINES, K.ADOPTED_DEADLINES}) do redis.call('ZREM', key, id) end
    for _, key in ipairs({K.BEATS, K.ADOPTED_BEATS}) do redis.call('HDEL', key, id) end
  end
end
