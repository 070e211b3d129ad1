-- ARGV: the seconds after which a wake-up is made again.
-- Invariant: a channel that is due gets a job, whatever became of the last one.
--include clock
--include wakes

return claim_wakes(tonumber(ARGV[1]))
