-- Redis's clock in seconds: the one clock that every host shares.
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
