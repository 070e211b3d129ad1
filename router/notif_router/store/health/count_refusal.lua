-- Count a request that was refused.
-- ARGV: 1 if it had a valid key or token, its source, its HTTP status, the cause.
-- Returns how many like it there were, with no gap of a day between them.
-- Invariant: each list is bounded, and strangers cannot push a known sender out of its list.
--include clock

local list = ARGV[1] == '1' and K.REFUSED or K.REFUSED_STRANGERS
local source, status, cause = ARGV[2], ARGV[3], ARGV[4]
local name = status .. ' ' .. source

local stored, count = redis.call('HGET', list, name), 1
if stored then
  local earlier = cjson.decode(stored)
  if now - earlier.at < LIMIT.DAY then count = earlier.count + 1 end
elseif redis.call('HLEN', list) >= LIMIT.REFUSED_SENDERS then
  local all, oldest, oldest_at = redis.call('HGETALL', list), nil, math.huge
  for index = 1, #all, 2 do
    local at = cjson.decode(all[index + 1]).at
    if at < oldest_at then oldest, oldest_at = all[index], at end
  end
  redis.call('HDEL', list, oldest)
end
local refusal = {source = source, status = tonumber(status), cause = cause, count = count, at = now}
redis.call('HSET', list, name, cjson.encode(refusal))
redis.call('EXPIRE', list, LIMIT.DAY)
return count
