-- Store what a look at the jobs decided, and remove the reports that it read.
-- ARGV: the route lease's token, then the sections that store/jobs/looks.py writes.
-- Invariant: a report leaves its stream only together with its events and its job, and only under the lease.
--include clock
--include full_redis
--include sections
--include dead
--include change_logs

if redis.call('HGET', K.ROUTE_LEASE, 'holder') ~= ARGV[1] then return redis.error_reply('LEASE_LOST') end
local sections = read_sections(2)
go_on_even_if_full()

local function count(key, increase)
  local source = string.match(key, '%-(%x+)') or key
  if redis.call('HINCRBY', K.JOB_COUNTS, source, increase) <= 0 then redis.call('HDEL', K.JOB_COUNTS, source) end
end

for row in sections.read() do redis.call('XTRIM', K.REPORTS, 'MINID', row.first_unread) end
for row in sections.new_table() do
  redis.call('HSET', K.JOB_LOOKS, 'table', row.digest)
  redis.call('ZUNIONSTORE', K.JOB_TIMERS, 1, K.JOB_KEYS)
end
for row in sections.forgotten() do
  redis.call('HDEL', K.JOBS, row.key)
  redis.call('HDEL', K.JOB_STANDINGS, row.key)
  redis.call('ZREM', K.JOB_TIMERS, row.key)
  if redis.call('ZREM', K.JOB_KEYS, row.key) == 1 then count(row.key, -1) end
end
for row in sections.jobs() do
  redis.call('HSET', K.JOBS, row.key, row.job)
  redis.call('HSET', K.JOB_STANDINGS, row.key, row.standing)
  redis.call('ZADD', K.JOB_TIMERS, row.look_at, row.key)
  if redis.call('ZADD', K.JOB_KEYS, 0, row.key) == 1 then count(row.key, 1) end
end
for row in sections.events() do redis.call('XADD', K.FIRST, '*', 'event', row.event) end
for row in sections.runs() do redis.call('XADD', K.UNRECORDED_RUNS, '*', 'run', row.run) end
local lost = redis.call('XTRIM', K.UNRECORDED_RUNS, 'MAXLEN', LIMIT.UNRECORDED_RUNS)
if lost > 0 then redis.call('HINCRBY', K.COUNTS, 'runs_unrecorded', lost) end
for row in sections.told() do redis.call('SET', K.TOLD .. row.name, row.event, 'EX', 600) end
save_change_logs(sections)
for row in sections.dead() do
  add_to_dead_list(row.id, row.payload, row.reason)
  redis.call('ZADD', K.UNREADABLE, now, row.id)
end
for row in sections.counts() do redis.call('HINCRBY', K.COUNTS, row.name, row.increase) end
