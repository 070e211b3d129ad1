-- No arguments. Returns the channels to wake.
-- Invariant: a channel that is due gets a job, whatever became of the last one.
--include clock
--include leases
--include wakes

return claim_wakes()
