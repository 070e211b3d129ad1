-- Redis's clock in seconds: the one clock that every host shares.
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
-- Redis cuts a number in a reply down to an integer.
local now_as_text = time[1] .. '.' .. string.format('%06d', time[2])
