-- ARGV: "1" once no worker of an earlier release runs.
-- Returns the format of this Redis, and 1 if records are still to be converted.
-- Invariant: the format rises before the first record changes, so an earlier release refuses a half-converted Redis.
--include full_redis

local format = tonumber(redis.call('GET', K.FORMAT))
if not format or (format < LIMIT.STORE_FORMAT and ARGV[1] == '1') then
  go_on_even_if_full()
  if format then redis.call('SET', K.MIGRATING, format) end
  format = LIMIT.STORE_FORMAT
  redis.call('SET', K.FORMAT, format)
end
return {format, redis.call('EXISTS', K.MIGRATING)}
