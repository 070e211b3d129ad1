-- Record what a deliver worker did.
-- ARGV: channel, token, the channel's state, the lease's seconds, lanes, then the sections named below.
-- Returns the first delivery of each of those lanes, if any is named: that saves a round trip a post.
-- Invariants: nothing is written without the lease; a delivery that the route worker has renewed since it
-- was read stays where it is; running this twice changes nothing more but a metric.
--include clock
--include sections
--include outbox
--include reading

local channel, outbox = K.CHANNEL .. ARGV[1], K.OUTBOX .. ARGV[1]
if redis.call('HGET', channel, 'holder') ~= ARGV[2] then return redis.error_reply('LEASE_LOST') end
position = 6
local settled = section(6) -- id, SHA-1 of the payload read, progress, "1" if final, action, its argument
local first = section(2)   -- id and payload of a delivery that goes ahead of all others
local counts = section(2)  -- name, increase
assert(position == #ARGV + 1, 'there are arguments left over')

-- Deleting comes first, since a full Redis then lets the script go on.
redis.call('HDEL', channel, 'state')
redis.call('HSET', channel, 'state', ARGV[3])
for at in settled() do
  local id, action, argument = ARGV[at], ARGV[at + 4], ARGV[at + 5]
  redis.call('HSET', K.PROGRESS, id, ARGV[at + 2])
  if ARGV[at + 3] == '1' then redis.call('ZADD', K.FINISHED, now, id) else redis.call('ZREM', K.FINISHED, id) end
  local payload = redis.call('HGET', K.DELIVERIES, id) or ''
  if action ~= 'keep' and redis.sha1hex(payload) == ARGV[at + 1] then
    if action == 'move' then
      redis.call('ZADD', outbox, 'XX', argument, id)
    elseif redis.call('ZREM', outbox, id) == 1 then
      redis.call('HDEL', K.DELIVERIES, id)
      if action == 'bury' then bury(id, payload, argument) end
    end
  end
end
for at in counts() do redis.call('HINCRBY', K.COUNTS, ARGV[at], ARGV[at + 1]) end
for at in first() do
  redis.call('HSET', K.DELIVERIES, ARGV[at], ARGV[at + 1])
  redis.call('ZADD', outbox, 0, ARGV[at])
end
if ARGV[5] ~= '' then return read_lanes(ARGV[1], ARGV[4], 0, 1, ARGV[5]) end
