-- Add LLM calls to their stream, all or none, and count them by source and model.
-- ARGV: one "caller outcome time" a call, separated by commas, then the payloads.
-- Returns: 1 if stored, 1 if a worker has ever run here, and the budgets that now stop calls.
-- Invariant: telemetry has its own cap, so a database that is away cannot crowd out alerts.
--include clock
--include memory
--include rates

local seen, stops = redis.call('EXISTS', K.FORMAT), redis.call('GET', K.STOPS) or ''
local share, _, limit = memory()
local cap = limit > 0 and math.min(LIMIT.CALLS, limit / LIMIT.MEMORY_PER_CALL) or LIMIT.CALLS
if share > LIMIT.REFUSE_EVENTS_AT or redis.call('XLEN', K.CALLS) >= cap then return {0, seen, stops} end
for index = 2, #ARGV do redis.call('XADD', K.CALLS, '*', 'call', ARGV[index]) end

local function count(caller, outcome, minute)
  local rates = K.RATES .. caller
  local is_new_field = redis.call('HINCRBY', rates, minute .. ' ' .. outcome, 1) == 1
  if not is_new_field then return end
  for _, field in ipairs(redis.call('HKEYS', rates)) do
    if not is_in_rate_window(string.match(field, '%d+')) then redis.call('HDEL', rates, field) end
  end
  redis.call('EXPIRE', rates, (LIMIT.RATE_MINUTES + 2) * 60)
end

for caller, outcome, written_at in string.gmatch(ARGV[1], '(%x+) (%a+) ([%d.]+)') do
  local at = math.min(tonumber(written_at), now)
  local minute, successes = math.floor(at / 60), K.SUCCESSES .. caller
  if is_in_rate_window(minute) then
    count(caller, outcome, minute)
    if outcome == 'ok' then
      redis.call('LPUSH', successes, at)
      redis.call('LTRIM', successes, 0, LIMIT.LONGEST_STREAK - 1)
      redis.call('EXPIRE', successes, LIMIT.DAY)
    else
      redis.call('DEL', successes)
    end
  end
end
return {1, seen, stops}
