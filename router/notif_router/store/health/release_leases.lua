-- Free what a worker held, once its supervisor has seen it end.
-- ARGV: the part of its name that has its host and its process id. Each of its leases bears that name.
-- Invariant: no lease of another process is touched.
--include clock

local function is_its(holder)
  return holder and string.find(holder, ARGV[1], 1, true)
end

if is_its(redis.call('HGET', K.ROUTE_LEASE, 'holder')) then redis.call('DEL', K.ROUTE_LEASE) end
if is_its(redis.call('GET', K.RECORD_LEASE)) then redis.call('DEL', K.RECORD_LEASE) end
for _, name in ipairs(redis.call('HKEYS', K.WORKERS)) do
  if is_its(name) then redis.call('HDEL', K.WORKERS, name) end
end
for _, channel in ipairs(redis.call('ZRANGE', K.DUE, 0, -1)) do
  if is_its(redis.call('HGET', K.CHANNEL .. channel, 'holder')) then
    redis.call('HDEL', K.CHANNEL .. channel, 'holder', 'until', 'woken')
  end
end
