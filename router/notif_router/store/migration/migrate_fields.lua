-- Replace records that belong to no thread, and delete what format 2 has no use for.
-- ARGV: the route lease's token, then the sections that store/migration/run.py writes.
-- Invariant: nothing is written without the lease, and no record is brought back that has gone since it was read.
--include full_redis
--include sections

if redis.call('HGET', K.ROUTE_LEASE, 'holder') ~= ARGV[1] then return redis.error_reply('LEASE_LOST') end
local sections = read_sections(2)
go_on_even_if_full()
for row in sections.fields() do
  if redis.call('HEXISTS', row.key, row.field) == 1 then redis.call('HSET', row.key, row.field, row.record) end
end
for row in sections.episodes() do redis.call('LSET', K.PAST_EPISODES, row.index, row.record) end
for row in sections.groups() do redis.call('HDEL', K.INCIDENTS, row.id) end
for row in sections.deleted() do redis.call('DEL', row.key) end
