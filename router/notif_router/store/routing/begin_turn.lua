-- Take or renew the route lease, and read what one turn needs.
-- ARGV: this worker's name, its token ("name:n"), the lease's seconds, the most entries to read.
-- Returns nothing while another worker holds the lease.
-- Invariants: entries stay in their stream until a commit; while routing is paused, no timer adds to Redis.
--include clock
--include full_redis
--include leases
--include memory

local PAGE, MOST_BYTES = 50, 2 ^ 20
local name, token, lease, most = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local holder, held_until = unpack(redis.call('HMGET', K.ROUTE_LEASE, 'holder', 'until'))
local is_anothers = holder and string.sub(holder, 1, #name + 1) ~= name .. ':'
if is_anothers and still_holds(held_until, lease) then return nil end
go_on_even_if_full()
redis.call('HSET', K.ROUTE_LEASE, 'holder', token, 'until', now + lease)

local share, _, limit = memory()
local can_drain = redis.call('HLEN', K.DELIVERIES) > 0
local is_paused = can_drain and share > LIMIT.PAUSE_ROUTING_AT
local are_criticals_paused = can_drain and share > LIMIT.PAUSE_CRITICALS_AT
local entries_left, bytes_left = most, MOST_BYTES
-- One commit must not take a small Redis from under its limit to full.
if limit > 0 then bytes_left = math.min(bytes_left, limit / 100) end
-- When the oldest entry that stays unread arrived.
local read_until = now

local function read(stream, is_stream_paused)
  local entries, from = {}, '-'
  while true do
    local page = redis.call('XRANGE', stream, from, '+', 'COUNT', PAGE)
    for _, entry in ipairs(page) do
      local position, kind, payload = entry[1], entry[2][1], entry[2][2]
      if is_stream_paused or entries_left == 0 or bytes_left <= 0 then
        -- A position starts with its time in milliseconds.
        read_until = math.min(read_until, tonumber(string.match(position, '%d+')) / 1000)
        return entries
      end
      -- One string is much quicker for redis-py to parse than a list of three.
      table.insert(entries, position .. ' ' .. kind .. ' ' .. payload)
      entries_left, bytes_left = entries_left - 1, bytes_left - #payload
    end
    if #page < PAGE then return entries end
    from = '(' .. page[PAGE][1]
  end
end

local first = read(K.FIRST, are_criticals_paused)
local urgent = read(K.URGENT, are_criticals_paused)
local events = read(K.EVENTS, is_paused)
local timers = redis.call('ZRANGEBYSCORE', K.TIMERS, '-inf', is_paused and read_until or now, 'LIMIT', 0, most)
local has_work = #first + #urgent + #events + #timers > 0
return {
  'now', now_as_text,
  'table', redis.call('HGET', K.TABLE, 'digest') or '',
  'first', first,
  'urgent', urgent,
  'events', events,
  'timers', timers,
  'holds', has_work and redis.call('HGETALL', K.HOLDS) or {},
  'read_until', read_until < now and string.format('%.3f', read_until) or now_as_text,
  'unread', redis.call('XLEN', K.URGENT) + redis.call('XLEN', K.EVENTS),
  'reports', redis.call('XLEN', K.REPORTS),
  'live', redis.call('ZCARD', K.LIVE),
  'max_memory', limit,
  'is_short_of_memory', share > LIMIT.SHORTEN_DELIVERIES_AT and 1 or 0,
  'is_paused', is_paused and 1 or 0,
}
