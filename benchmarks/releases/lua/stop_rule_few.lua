-- Gives the workers' stop rule args.runs made-up roll-outs at 50%, in which args.callers
-- conversations make all the calls, in no order. One conversation in 20 fails on either version
-- whenever it calls, and the others in 1% of their calls. With args.broken at 1, the new version
-- always fails. Returns, for each run that stopped, how many calls the new version had had.
-- include rollouts/stop_rule
local SHARE, CALLS, STUCK, RATE = 0.5, 1000, 0.05, 0.01
math.randomseed(tonumber(args.seed))

-- At least two on the new side and one on the old: with fewer, there is nothing to compare.
local function draw_callers()
  local callers, on_new = {}, 0
  for n = 1, args.callers do
    callers[n] = { side = math.random() < SHARE and 'new' or 'old', is_stuck = math.random() < STUCK }
    on_new = on_new + (callers[n].side == 'new' and 1 or 0)
  end
  return on_new >= 2 and on_new < #callers and callers or draw_callers()
end

local function run()
  local test, callers, on_new = new_test(), draw_callers(), 0
  for _ = 1, CALLS do
    local caller = callers[math.random(#callers)]
    local is_new = caller.side == 'new'
    on_new = on_new + (is_new and 1 or 0)
    if caller.is_stuck or is_new and args.broken == '1' or math.random() < RATE then
      local is_first = not caller.has_failed
      caller.has_failed = true
      if is_first and weigh_failure(test, SHARE, caller.side) then return on_new end
      if weigh_streak(test, caller.side, is_first) then return on_new end
    elseif is_new then
      weigh_new_success(test)
    else
      weigh_old_success(test, SHARE)
    end
  end
end

local stops = {}
for _ = 1, args.runs do stops[#stops + 1] = run() end
return stops
