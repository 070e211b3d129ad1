-- One page of incidents, latest first. Writes nothing.
-- ARGV: "1" for the resolved ones, how many to skip, how many to give, then words that each must hold.
-- Returns how many there are, then each incident after its id.
local order = ARGV[1] == '1' and K.RESOLVED or K.LIVE
local skip, most = tonumber(ARGV[2]), tonumber(ARGV[3])
local total, ids = redis.call('ZCARD', order), {}
if #ARGV == 3 then
  ids = redis.call('ZRANGE', order, skip, skip + most - 1, 'REV')
else
  local all = redis.call('ZRANGE', order, 0, -1, 'REV')
  total = 0
  -- `unpack` takes only a few thousand values at once.
  for first = 1, #all, 1000 do
    local page, fields = {unpack(all, first, math.min(first + 999, #all))}, {}
    for index, id in ipairs(page) do fields[index], fields[#page + index] = id, id .. '+' end
    local texts = redis.call('HMGET', K.SEARCH, unpack(fields))
    for index = 1, #page do
      local text, more = texts[index], texts[#page + index]
      local holds = text
      for word = 4, #ARGV do
        holds = holds and (string.find(text, ARGV[word], 1, true) or more and string.find(more, ARGV[word], 1, true))
      end
      if holds then
        total = total + 1
        if total > skip and #ids < most then table.insert(ids, all[first + index - 1]) end
      end
    end
  end
end
local incidents = {}
for _, id in ipairs(ids) do
  table.insert(incidents, id)
  table.insert(incidents, redis.call('HGET', K.INCIDENTS, id))
end
return {total, incidents}
