-- Goes down args.shelf from the stamp args.before, for about args.bytes. Returns the stamp above
-- which all has been seen (0 at the end), the bytes and blocks passed, and the blocks to be read.
-- With args.sift those are only the blocks that hold the text and every needle.
-- include blocks
local needles, found, read = cjson.decode(args.needles), {}, 0

local function read_part(block, part)
  local lines = call('GET', part_key(block, part)) or ''
  read = read + #lines
  return lines
end

local function is_worth_reading(block)
  if not args.expired_too and call('EXISTS', part_key(block, 'sealed')) == 0 then return false end
  if not args.sift then
    read = read + call('STRLEN', part_key(block, 'rows'))
    if args.text then read = read + call('STRLEN', part_key(block, 'text')) end
    return true
  end
  local text = args.text and read_part(block, 'text')
  if text and not (string.find(text, args.text, 1, true) or string.find(text, '\1', 1, true)) then
    return false
  end
  local rows = read_part(block, 'rows')
  for _, needle in ipairs(needles) do
    if not string.find(rows, needle, 1, true) then return false end
  end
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
