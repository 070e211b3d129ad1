-- Store all that a turn decided, and remove the entries that it read.
-- ARGV: the lease's token, then the sections that store/routing/commit.py writes.
-- Returns the channels to wake.
-- Invariant: an entry leaves its stream only together with its outcome, and only under the lease.
--include clock
--include full_redis
--include sections
--include change_logs
--include dead
--include outbox
--include leases
--include timers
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
for row in sections.replies() do
  redis.call('HSET', K.HISTORY, row.id, row.record)
  redis.call('ZADD', K.COMMAND_ORDER, now, row.id)
end
for row in sections.failed_runs() do
  redis.call('ZADD', K.FAILED_RUNS, now, row.id)
  redis.call('ZREMRANGEBYRANK', K.FAILED_RUNS, 0, -LIMIT.FAILED_RUNS - 1)
end

for _ in sections.fire_all_timers() do fire_all_timers() end
for row in sections.cleared_timers() do redis.call('ZREM', K.TIMERS, row.id) end
for row in sections.timers() do redis.call('ZADD', K.TIMERS, row.due, row.id) end

local function list(id, at, listed, unlisted)
  redis.call('ZREM', unlisted, id)
  redis.call('ZADD', listed, at, id)
end
for row in sections.incidents() do
  redis.call('HSET', K.INCIDENTS, row.id, row.incident)
  if row.is_live == '1' then list(row.id, row.at, K.LIVE, K.RESOLVED) else list(row.id, row.at, K.RESOLVED, K.LIVE) end
  redis.call('ZADD', K.UNRECORDED, now_as_text, row.id)
  if row.text ~= '' then redis.call('HSET', K.SEARCH, row.id, row.text) end
end
for row in sections.threads() do
  redis.call('HSET', K.THREADS, row.id, row.thread)
  if row.is_live == '0' then
    list(row.id, row.at, K.ENDED_THREADS, K.LIVE_GROUPS)
  elseif row.is_group == '1' then
    list(row.id, row.at, K.LIVE_GROUPS, K.ENDED_THREADS)
  else
    redis.call('ZREM', K.ENDED_THREADS, row.id)
  end
end
for row in sections.past_episodes() do
  if redis.call('RPUSH', K.PAST_EPISODES, row.record) > LIMIT.UNRECORDED_EPISODES then redis.call('LPOP', K.PAST_EPISODES) end
end
for row in sections.sources() do
  local is_new = redis.call('ZADD', K.LAST_EVENTS, 'GT', row.at, row.source) == 1
  if is_new then redis.call('ZREMRANGEBYRANK', K.LAST_EVENTS, 0, -LIMIT.SOURCES - 1) end
end
for row in sections.candidates() do
  redis.call('HSET', K.CANDIDATES, row.key, row.candidates)
  redis.call('ZADD', K.CANDIDATE_ORDER, now, row.key)
end
for row in sections.unlisted() do redis.call('HDEL', K.LISTED .. row.key, row.incident) end
for row in sections.listed() do redis.call('HSET', K.LISTED .. row.key, row.incident, row.digests) end
for row in sections.recoveries() do
  redis.call('HSET', K.RECOVERIES, row.key, row.latest)
  redis.call('ZADD', K.RECOVERY_ORDER, now, row.key)
end
for row in sections.unfolded() do
  redis.call('HINCRBY', K.UNFOLDED .. row.day, row.field, row.increase)
  redis.call('EXPIRE', K.UNFOLDED .. row.day, LIMIT.PAST_INCIDENTS_SECONDS)
end
for row in sections.long_texts() do redis.call('HSET', K.SEARCH, row.id .. '+', row.words) end
for row in sections.memories() do
  redis.call('HSET', K.MEMORIES, row.id, row.memory)
  redis.call('ZADD', K.MEMORY_ORDER, now, row.id)
end
for row in sections.noted() do redis.call('ZADD', K.UNRECORDED_NOTES, now_as_text, row.id) end
save_change_logs(sections)
for row in sections.unfinished() do redis.call('XADD', K.FIRST, '*', 'event', row.event) end
for row in sections.reserve() do
  if redis.call('HINCRBY', K.RESERVE, row.share, row.increase) <= 0 then redis.call('HDEL', K.RESERVE, row.share) end
end

for row in sections.holds() do redis.call('HSET', K.HOLDS, row.id, row.hold) end
for row in sections.released() do redis.call('ZREM', K.HELD .. row.hold, row.thread) end
for row in sections.held() do redis.call('ZADD', K.HELD .. row.hold, row.rank, row.thread) end
for row in sections.ended_holds() do
  redis.call('HDEL', K.HOLDS, row.id)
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
    -- The thread's new state replaces one that was given up on.
    if has_dead then remove_from_dead_list(row.id) end
    enqueue(row.channel, row.id, row.lane, delivery, row.is_critical == '1')
  else
    add_to_dead_list(row.id, delivery, OUTBOX_WAS_FULL)
  end
end
for row in sections.dead() do add_to_dead_list(row.id, row.payload, row.reason) end
for row in sections.counts() do redis.call('HINCRBY', K.COUNTS, row.name, row.increase) end
return claim_wakes()
