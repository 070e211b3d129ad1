-- Add LLM calls to their stream, all or none, and count them by source and model.
-- ARGV: one "caller outcome time" a call, separated by commas, then the payloads.
-- Returns: 1 if stored, and 1 if a worker has ever run here.
-- Invariant: telemetry has its own cap, so a database that is away cannot crowd out alerts.
--include clock
--include memory

local seen = redis.call('EXISTS', K.FORMAT)
local share, limit = memory()
local cap = limit > 0 and math.min(LIMIT.CALLS, limit / LIMIT.MEMORY_PER_CALL) or LIMIT.CALLS
if share > LIMIT.REFUSE_EVENTS_AT or redis.call('XLEN', K.CALLS) >= cap then return {0, seen} end
for index = 2, #ARGV do redis.call('XADD', K.CALLS, '*', 'call', ARGV[index]) end

local window = LIMIT.RATE_MINUTES * 60
for caller, outcome, at in string.gmatch(ARGV[1], '(%x+) (%a+) ([%d.]+)') do
  at = math.min(tonumber(at), now)
  if at > now - window then
    local rates, successes = K.RATES .. caller, K.SUCCESSES .. caller
    if redis.call('HINCRBY', rates, math.floor(at / 60) .. ' ' .. outcome, 1) == 1 then
      for _, field in ipairs(redis.call('HKEYS', rates)) do
        if string.match(field, '%d+') * 60 < now - window - 60 then redis.call('HDEL', rates, field) end
      end
      redis.call('EXPIRE', rates, window + 120)
    end
    if outcome == 'ok' then
      redis.call('LPUSH', successes, at)
      redis.call('LTRIM', successes, 0, LIMIT.LONGEST_STREAK - 1)
      redis.call('EXPIRE', successes, LIMIT.DAY)
    else
      redis.call('DEL', successes)
    end
  end
end
return {1, seen}
