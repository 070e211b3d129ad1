-- Whether a lease of so many seconds still holds. One that ends too far ahead was given before the clock was set back.
local function still_holds(ends_at, seconds)
  ends_at = tonumber(ends_at) or 0
  return ends_at > now and ends_at < now + seconds + 1
end
