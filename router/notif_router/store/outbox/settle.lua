-- Record what a deliver worker did.
-- ARGV: channel, token, the channel's state, the lease's seconds, lanes, then the sections of store/outbox/channel.py.
-- Returns the first delivery of each of those lanes, if any is named: that saves a round trip a post.
-- Invariants: nothing is written without the lease; a delivery that the route worker has renewed since it
-- was read stays where it is; running this twice makes no second post.
--include clock
--include full_redis
--include sections
--include dead
--include outbox
--include reading

local channel, token, state, lease, lanes = unpack(ARGV, 1, 5)
local outbox = K.OUTBOX .. channel
if redis.call('HGET', K.CHANNEL .. channel, 'holder') ~= token then return redis.error_reply('LEASE_LOST') end
local sections = read_sections(6)
go_on_even_if_full()

redis.call('HSET', K.CHANNEL .. channel, 'state', state)
for row in sections.settlements() do
  redis.call('HSET', K.PROGRESS, row.id, row.progress)
  if row.is_final == '1' then redis.call('ZADD', K.FINISHED, now, row.id) else redis.call('ZREM', K.FINISHED, row.id) end
  redis.call(row.is_final == '1' and 'SREM' or 'SADD', K.LIVE_IN .. channel, row.id)
  local payload = redis.call('HGET', K.DELIVERIES, row.id) or ''
  if row.action ~= 'keep' and redis.sha1hex(payload) == row.checksum then
    if row.action == 'move' then
      redis.call('ZADD', outbox, 'XX', score_of(row.lane, row.position), row.id)
    elseif redis.call('ZREM', outbox, row.id) == 1 then
      redis.call('HDEL', K.DELIVERIES, row.id)
      if row.action == 'give up' then add_to_dead_list(row.id, payload, row.reason) end
    end
  end
end
redis.call(redis.call('EXISTS', K.LIVE_IN .. channel) == 1 and 'SADD' or 'SREM', K.LIVE_CHANNELS, channel)
for row in sections.ahead() do
  redis.call('HSET', K.DELIVERIES, row.id, row.delivery)
  redis.call('ZADD', outbox, score_of(0, 0), row.id)
end
for row in sections.copies() do
  if take_room(row.channel, row.id, row.lane, '') then
    remove_from_dead_list(row.id)
    enqueue(row.channel, row.id, row.lane, row.delivery, row.is_critical == '1')
  else
    add_to_dead_list(row.id, row.delivery, OUTBOX_WAS_FULL)
  end
end
for row in sections.counts() do redis.call('HINCRBY', K.COUNTS, row.name, row.increase) end
if lanes ~= '' then return read_lanes(channel, lease, 0, 1, lanes) end
