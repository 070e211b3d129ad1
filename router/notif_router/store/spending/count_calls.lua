-- Add calls to the budgets and to the running totals.
-- ARGV: the position up to which calls were counted, the new one, then the sections that store/spending/ledgers.py writes.
-- Returns the spender and its total for each row of `spent`, or nothing if another worker has counted these calls.
-- Invariant: each entry of the stream is counted once.
--include full_redis
--include sections

if (redis.call('GET', K.CALLS_COUNTED) or '0-0') ~= ARGV[1] then return nil end
local sections = read_sections(3)
go_on_even_if_full()
redis.call('SET', K.CALLS_COUNTED, ARGV[2])

for row in sections.totals() do
  local has_room = redis.call('HLEN', K.LLM_TOTALS) < LIMIT.LLM_TOTALS
  local is_known = redis.call('HEXISTS', K.LLM_TOTALS, row.name) == 1
  redis.call('HINCRBYFLOAT', K.LLM_TOTALS, (has_room or is_known) and row.name or row.name_past_the_cap, row.amount)
end

local totals = {}
for row in sections.spent() do
  local ledger, spender = K.SPENT .. row.ledger, row.spender
  if redis.call('ZCARD', ledger) >= LIMIT.SPENDERS and not redis.call('ZSCORE', ledger, spender) then
    spender = row.spender_past_the_cap
  end
  table.insert(totals, {spender, redis.call('ZINCRBY', ledger, row.amount, spender)})
  redis.call('EXPIREAT', ledger, row.expires_at)
end
return totals
