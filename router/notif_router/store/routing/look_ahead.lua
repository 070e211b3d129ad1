-- ARGV: a stream, and the position after which to read. Writes nothing.
-- Returns about a megabyte of entries at most, each as "position kind payload".
local PAGE, MOST_PAGES, MOST_BYTES = 50, 20, 2 ^ 20
local entries, after, bytes = {}, ARGV[2], 0
for _ = 1, MOST_PAGES do
  local page = redis.call('XRANGE', ARGV[1], '(' .. after, '+', 'COUNT', PAGE)
  for _, entry in ipairs(page) do
    after, bytes = entry[1], bytes + #entry[2][2]
    table.insert(entries, entry[1] .. ' ' .. entry[2][1] .. ' ' .. entry[2][2])
  end
  if #page < PAGE or bytes > MOST_BYTES then break end
end
return entries
