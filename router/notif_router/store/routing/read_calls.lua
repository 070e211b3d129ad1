-- ARGV: the key of each source and model. Writes nothing.
-- Returns for each: its failed calls in the window, all its calls there, and its successes since its last failure.
--include clock
--include rates

local callers = {}
for _, caller in ipairs(ARGV) do
  local failed, total = 0, 0
  local counts = redis.call('HGETALL', K.RATES .. caller)
  for at = 1, #counts, 2 do
    local minute, outcome = string.match(counts[at], '(%d+) (%a+)')
    if is_in_rate_window(minute) then
      total = total + counts[at + 1]
      if outcome == 'failed' then failed = failed + counts[at + 1] end
    end
  end
  table.insert(callers, {failed, total, redis.call('LRANGE', K.SUCCESSES .. caller, 0, -1)})
end
return callers
