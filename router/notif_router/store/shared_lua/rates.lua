-- Calls are counted by the minute. The window is the current minute and those just before it.
local function is_in_rate_window(minute)
  return tonumber(minute) > math.floor(now / 60) - LIMIT.RATE_MINUTES
end
