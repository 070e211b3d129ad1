-- Take or renew the route lease, and read what one turn needs.
-- ARGV: this worker's name, its token ("name:n"), the lease's seconds, the most entries to read.
-- Returns nothing while another worker holds the lease.
-- Invariants: entries stay in their stream until a commit; no timer is given ahead of an older unread event.
--include clock
--include memory

local name, token, lease, most = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local held = redis.call('HMGET', K.ROUTE_LEASE, 'holder', 'until')
if held[1] and string.sub(held[1], 1, #name + 1) ~= name .. ':' and tonumber(held[2]) > now then return nil end
-- A full Redis still lets a script write once it has deleted, and routing is what empties Redis.
redis.call('HDEL', K.ROUTE_LEASE, 'until')
redis.call('HSET', K.ROUTE_LEASE, 'holder', token, 'until', now + lease)

local share, limit = memory()
local paused = share > LIMIT.PAUSE_ROUTING_AT and redis.call('HLEN', K.DELIVERIES) > 0
local bytes_left = limit > 0 and math.min(2 ^ 20, limit / 100) or 2 ^ 20
local horizon = now

local function read(stream)
  local entries, from = {}, '-'
  while true do
    local page = redis.call('XRANGE', stream, from, '+', 'COUNT', 50)
    for _, entry in ipairs(page) do
      if paused or most == 0 or bytes_left <= 0 then
        horizon = math.min(horizon, tonumber(string.match(entry[1], '%d+')) / 1000)
        return entries
      end
      -- An entry's first field is its kind.
      table.insert(entries, entry[1] .. ' ' .. entry[2][1] .. ' ' .. entry[2][2])
      most, bytes_left = most - 1, bytes_left - #entry[2][2]
    end
    if #page < 50 then return entries end
    from = '(' .. page[50][1]
  end
end

local urgent = read(K.URGENT)
local events = read(K.EVENTS)
local timers = redis.call('ZRANGEBYSCORE', K.TIMERS, '-inf', horizon, 'LIMIT', 0, ARGV[4])
local has_work = #urgent + #events + #timers > 0
return {
  string.format('%.6f', now),
  redis.call('HGET', K.TABLE, 'digest') or '',
  urgent,
  events,
  timers,
  has_work and redis.call('HGETALL', K.HOLDS) or {},
  redis.call('ZCARD', K.TIMERS) - redis.call('HLEN', K.HOLDS),
  limit,
  paused and 1 or 0,
}
