-- Reads ARGV from `position` on as sections, which `scripts.section` writes: a name, the names of the
-- columns, the number of rows, then the values. Redis never rolls back, so all are checked before any write.
-- `for row in sections.NAME() do` then gives each row, with its values by column.
local function read_sections(position)
  local sections = {}
  while position <= #ARGV do
    local name, columns = ARGV[position], {}
    for column in string.gmatch(ARGV[position + 1], '%S+') do table.insert(columns, column) end
    local first = position + 3
    local after = first + #columns * assert(tonumber(ARGV[position + 2]), 'a section has no length')
    assert(after <= #ARGV + 1, 'a section is cut short')
    sections[name] = function()
      -- One table serves every row, which spares Lua's collector in a storm.
      local at, row = first, {}
      return function()
        if at == after then return nil end
        for index, column in ipairs(columns) do row[column] = ARGV[at + index - 1] end
        at = at + #columns
        return row
      end
    end
    position = after
  end
  return sections
end
