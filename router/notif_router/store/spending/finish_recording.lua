-- ARGV: the sections that store/spending/unrecorded.py writes.
-- Invariant: an incident that has changed again since it was read stays to be recorded.
--include sections

local sections = read_sections(1)
for row in sections.incidents() do
  local changed_at = tonumber(redis.call('ZSCORE', K.UNRECORDED, row.id))
  if changed_at == tonumber(row.changed_at) then redis.call('ZREM', K.UNRECORDED, row.id) end
end
for row in sections.episodes() do redis.call('LREM', K.PAST_EPISODES, 1, row.record) end
