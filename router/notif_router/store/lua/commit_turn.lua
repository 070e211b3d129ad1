-- Store all that a turn decided, and remove the entries that it read.
-- ARGV: the lease's token, then the sections that store/commit.py writes.
-- Returns the channels to wake.
-- Invariant: an entry leaves its stream only together with its outcome, and only under the lease.
--include clock
--include full_redis
--include sections
--include dead
--include outbox
--include leases
--include wakes

if redis.call('HGET', K.ROUTE_LEASE, 'holder') ~= ARGV[1] then return redis.error_reply('LEASE_LOST') end
local sections = read_sections(2)
go_on_even_if_full()

for row in sections.streams() do redis.call('XTRIM', row.stream, 'MINID', row.first_unread) end

local records, order = {}, {string.format('%.0f', now)}
for row in sections.history() do
  records[#records + 1] = row.id
  records[#records + 1] = row.record
  order[#order + 1] = row.id
end
if #records > 0 then
  redis.call('HSET', K.HISTORY, unpack(records))
  redis.call('RPUSH', K.HISTORY_ORDER, table.concat(order, ' '))
end

for row in sections.cleared_timers() do redis.call('ZREM', K.TIMERS, row.id) end
for row in sections.timers() do redis.call('ZADD', K.TIMERS, row.due, row.id) end

local function save(row, record, live, resolved)
  redis.call('HSET', K.INCIDENTS, row.id, record)
  if row.is_live == '1' then
    redis.call('ZREM', resolved, row.id)
    redis.call('ZADD', live, row.last_seen, row.id)
  else
    redis.call('ZREM', live, row.id)
    redis.call('ZADD', resolved, now, row.id)
  end
end
for row in sections.incidents() do
  save(row, row.incident, K.LIVE, K.RESOLVED)
  redis.call('ZADD', K.UNRECORDED, now_as_text, row.id)
  if row.text ~= '' then redis.call('HSET', K.SEARCH, row.id, row.text) end
  if row.group ~= '' then redis.call('ZADD', K.MEMBERS .. row.group, row.count, row.id) end
end
for row in sections.groups() do save(row, row.group, K.LIVE_GROUPS, K.RESOLVED_GROUPS) end
for row in sections.past_episodes() do
  if redis.call('RPUSH', K.PAST_EPISODES, row.record) > LIMIT.UNRECORDED_EPISODES then redis.call('LPOP', K.PAST_EPISODES) end
end
for row in sections.sources() do
  local is_new = redis.call('ZADD', K.LAST_EVENTS, 'GT', row.at, row.source) == 1
  if is_new then redis.call('ZREMRANGEBYRANK', K.LAST_EVENTS, 0, -LIMIT.SOURCES - 1) end
end
for row in sections.moved_groups() do
  for _, id in ipairs(redis.call('ZRANGE', K.MEMBERS .. row.id, 0, -1)) do
    if redis.call('ZSCORE', K.LIVE, id) then redis.call('ZADD', K.TIMERS, 'LT', now, id) end
  end
end
for row in sections.signs() do
  redis.call('HSET', K.SIGNS, row.key, row.sightings)
  redis.call('ZADD', K.SIGN_ORDER, now, row.key)
end
for row in sections.unlisted() do redis.call('HDEL', K.LISTED .. row.origin, row.incident) end
for row in sections.listed() do redis.call('HSET', K.LISTED .. row.origin, row.incident, row.marks) end
for row in sections.recoveries() do
  redis.call('HSET', K.RECOVERIES, row.origin, row.latest)
  redis.call('ZADD', K.RECOVERY_ORDER, now, row.origin)
end
for row in sections.unfinished() do redis.call('XADD', K.FIRST, '*', 'event', row.event) end
for row in sections.reserve() do
  if redis.call('HINCRBY', K.RESERVE, row.share, row.increase) <= 0 then redis.call('HDEL', K.RESERVE, row.share) end
end

for row in sections.holds() do redis.call('HSET', K.HOLDS, row.id, row.hold) end
for row in sections.held() do
  if row.is_waiting == '0' then
    redis.call('ZREM', K.HELD .. row.hold, row.incident)
  elseif redis.call('HEXISTS', K.HOLDS, row.hold) == 1 then
    redis.call('ZADD', K.HELD .. row.hold, row.rank, row.incident)
  end
end
for row in sections.ended_holds() do
  redis.call('HDEL', K.HOLDS, row.id)
  -- The timers of what it held fire now. A rank is a time long past, so it only orders them.
  local ranked = redis.call('ZRANGE', K.HELD .. row.id, 0, -1, 'WITHSCORES')
  for at = 1, #ranked, 2 do redis.call('ZADD', K.TIMERS, 'XX', ranked[at + 1], ranked[at]) end
  redis.call('DEL', K.HELD .. row.id)
end

local has_dead = redis.call('EXISTS', K.DEAD) == 1
for row in sections.deliveries() do
  local delivery = row.delivery
  if row.shortened ~= '' and length_of_lane(row.channel, row.lane) >= tonumber(row.shorten_from) then
    delivery = row.shortened
    redis.call('HINCRBY', K.COUNTS, 'shortened', 1)
  end
  if take_room(row.channel, row.id, row.lane, row.source) then
    -- The incident's new state replaces one that was given up on.
    if has_dead then remove_from_dead_list(row.id) end
    enqueue(row.channel, row.id, row.lane, delivery, row.is_critical == '1')
  else
    add_to_dead_list(row.id, delivery, "its channel's outbox was full")
  end
end
for row in sections.dead() do add_to_dead_list(row.id, row.payload, row.reason) end
for row in sections.counts() do redis.call('HINCRBY', K.COUNTS, row.name, row.increase) end
return claim_wakes()
