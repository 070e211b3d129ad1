-- Past the cap, the log that has gone longest without a change is forgotten.
local function save_change_logs(sections)
  for row in sections.change_logs() do
    redis.call('HSET', K.CHANGE_LOGS, row.key, row.log)
    redis.call('ZADD', K.CHANGE_ORDER, now, row.key)
    if redis.call('ZCARD', K.CHANGE_ORDER) > LIMIT.CHANGE_LOGS then
      redis.call('HDEL', K.CHANGE_LOGS, redis.call('ZPOPMIN', K.CHANGE_ORDER)[1])
    end
  end
end
