-- Run each kind of command that the other scripts use, on a key of its own. No arguments.
-- Invariant: it leaves nothing behind, and touches no other key.
local key = K.PROBE
local commands = {
  {'TIME'}, {'DEL', key}, {'EXISTS', key},
  {'SET', key, 1}, {'GET', key}, {'INCRBY', key, 1}, {'EXPIRE', key, 60}, {'TTL', key}, {'PTTL', key},
  {'PERSIST', key}, {'MGET', key}, {'DEL', key},
  {'HSET', key, 'a', 1}, {'HGET', key, 'a'}, {'HMGET', key, 'a'}, {'HGETALL', key}, {'HEXISTS', key, 'a'},
  {'HLEN', key}, {'HKEYS', key}, {'HINCRBY', key, 'a', 1}, {'HINCRBYFLOAT', key, 'a', 1}, {'HDEL', key, 'a'},
  {'ZADD', key, 1, 'a'}, {'ZSCORE', key, 'a'}, {'ZCARD', key}, {'ZCOUNT', key, 0, 1}, {'ZRANGE', key, 0, 0},
  {'ZREVRANGE', key, 0, 0}, {'ZREVRANGEBYSCORE', key, 1, 0}, {'ZREMRANGEBYSCORE', key, 2, 2},
  {'ZRANGEBYSCORE', key, 0, 1}, {'ZINCRBY', key, 1, 'a'}, {'ZREMRANGEBYRANK', key, 1, 1}, {'ZREM', key, 'a'},
  {'RPUSH', key, 'a'}, {'LPUSH', key, 'b'}, {'LINDEX', key, 0}, {'LRANGE', key, 0, 0}, {'LTRIM', key, 0, 0},
  {'LREM', key, 1, 'a'}, {'LPOP', key},
  {'SADD', key, 'a'}, {'SCARD', key}, {'SMEMBERS', key}, {'SREM', key, 'a'},
  {'XADD', key, '1-1', 'a', 1}, {'XLEN', key}, {'XRANGE', key, '-', '+'}, {'XDEL', key, '1-1'},
  {'XTRIM', key, 'MINID', 2}, {'DEL', key},
}
for _, command in ipairs(commands) do
  local reply = redis.pcall(unpack(command))
  if type(reply) == 'table' and reply.err then
    redis.pcall('DEL', key)
    return redis.error_reply(command[1] .. ': ' .. reply.err)
  end
end
return 1
