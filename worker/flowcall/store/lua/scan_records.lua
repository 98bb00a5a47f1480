-- Goes down args.shelf from the stamp args.before, for about args.bytes. Returns the stamp above
-- which all has been seen (0 at the end), the bytes and blocks passed, and the blocks to be read.
-- With args.sift those are only the blocks in which one record has the text and every needle.
-- include blocks
local needles, found, read = cjson.decode(args.needles), {}, 0

local function read_part(block, part)
  local lines = call('GET', part_key(block, part)) or ''
  read = read + #lines
  return lines
end

local find, sub = string.find, string.sub
local STAMP_END, LONGER_THAN_MOST_ROWS = 18, 200

local function has_text(lines)
  return find(lines, args.text, 1, true) or find(lines, '\1', 1, true)
end

-- The next row from `start` that has every needle, and where the row after it starts.
local function next_row(rows, start)
  local lacking = needles[1]
  while true do
    local at = find(rows, lacking, start, true)
    if not at then return end
    local stop = find(rows, '\n', math.max(start, at - LONGER_THAN_MOST_ROWS), true)
    if not stop or stop > at then stop = start end
    while stop and stop < at do start, stop = stop, find(rows, '\n', stop + 1, true) end
    stop = stop or #rows + 1
    local row = sub(rows, start, stop - 1)
    lacking = nil
    for i = 1, #needles do
      if not find(row, needles[i], 1, true) then lacking = needles[i] break end
    end
    if not lacking then return row, stop end
    start = stop
  end
end

local function has_match(block)
  if not needles[1] then return not args.text or has_text(read_part(block, 'text')) end
  local rows = read_part(block, 'rows')
  local row, after = next_row(rows, 1)
  if not (row and args.text) then return row end
  local text, done = read_part(block, 'text'), 1
  if not has_text(text) then return false end
  while row do -- both parts are in the order of their stamps
    local start = find(text, sub(row, 1, STAMP_END), done, true)
    if start then
      done = find(text, '\n', start + 1, true) or #text + 1
      if has_text(sub(text, start + STAMP_END, done - 1)) then return true end
    end
    row, after = next_row(rows, after)
  end
  return false
end

local function is_worth_reading(block)
  if not args.expired_too and call('EXISTS', part_key(block, 'sealed')) == 0 then return false end
  if args.sift then return has_match(block) end
  read = read + call('STRLEN', part_key(block, 'rows'))
  if args.text then read = read + call('STRLEN', part_key(block, 'text')) end
  return true
end

local MOST = 100
local blocks = call('ZREVRANGEBYSCORE', records_key(args.shelf), '(' .. args.before, '-inf',
  'LIMIT', 0, MOST)
for i, block in ipairs(blocks) do
  if is_worth_reading(block) then found[#found + 1] = block end
  if tonumber(block) <= tonumber(args.since) then break end
  if i == MOST or i < #blocks and read >= tonumber(args.bytes) then
    return { block, read, i, found }
  end
end
return { 0, read, #blocks, found }
