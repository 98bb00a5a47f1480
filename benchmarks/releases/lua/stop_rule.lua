-- Gives the workers' stop rule args.runs made-up roll-outs. args.phases lists {callers, the new
-- version's failure rate, the old one's}. Returns, for each run that stopped, how many of the last
-- phase's callers had had the new version by then, or -1 if it stopped before that phase.
-- include rollouts/stop_rule
local share, phases = args.percent / 100, cjson.decode(args.phases)
math.randomseed(tonumber(args.seed))

local function run()
  local test = new_test()
  for number, phase in ipairs(phases) do
    local left, new_rate, old_rate = unpack(phase)
    local rate = share * new_rate + (1 - share) * old_rate
    local old_among_ok = rate < 1 and (1 - share) * (1 - old_rate) / (1 - rate) or 0
    local on_new = 0
    while true do
      -- The successes before the next failure are drawn at once: several weigh the same as one.
      local ok = rate < 1 and math.floor(math.log(1 - math.random()) / math.log(1 - rate)) or 0
      if math.random() >= (1 - old_among_ok) ^ math.min(ok, left) then weigh_old_success(test, share) end
      left = left - ok - 1
      if left < 0 then break end
      local side = math.random() * rate < share * new_rate and 'new' or 'old'
      on_new = on_new + ok * (1 - old_among_ok) + (side == 'new' and 1 or 0)
      if weigh_failure(test, share, side) then return number == #phases and math.floor(on_new + 0.5) or -1 end
    end
  end
end

local stops = {}
for _ = 1, args.runs do stops[#stops + 1] = run() end
return stops
