-- The channels that are due, that nobody is serving and that were not just woken, each with 1 if it is failing.
-- They count as woken from now on. A wake-up that was lost is made again after a while.
local function claim_wakes()
  local WAKE_AGAIN_AFTER = 2
  local wakes = {}
  -- A score is rounded when it is stored, so a channel that is due now may seem due in a moment.
  for _, channel in ipairs(redis.call('ZRANGEBYSCORE', K.DUE, '-inf', now + 0.001)) do
    local leased_until, woken, not_before = unpack(redis.call('HMGET', K.CHANNEL .. channel, 'until', 'woken', 'not_before'))
    local is_served = still_holds(leased_until, LIMIT.CHANNEL_LEASE_SECONDS)
    local was_just_woken = math.abs(now - (tonumber(woken) or 0)) < WAKE_AGAIN_AFTER
    if not is_served and not was_just_woken then
      redis.call('HSET', K.CHANNEL .. channel, 'woken', now)
      table.insert(wakes, {channel, not_before and 1 or 0})
    end
  end
  return wakes
end
