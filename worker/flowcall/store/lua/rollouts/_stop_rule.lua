-- The test that stops a roll-out. docs/reference/releases.md states it, and benchmarks/releases/stop_rule.py runs it.
--
-- A caller's side is as good as drawn by lot. So if the two versions are alike, each caller that
-- fails is on the new side with the chance `share`, whatever upstreams and traffic do. The evidence
-- is a likelihood ratio against that. It is averaged over the ODDS by which the new version may be
-- worse, and over the failures at which it may have turned so, with weights that add up to 1. By
-- Ville's inequality, its chance of ever reaching ENOUGH is then at most 1 / ENOUGH.
local ODDS, ENOUGH = { 2, 6, 40 }, 200

-- A handful of conversations can never give that much evidence. So a version that has not worked
-- once also stops after a STREAK of failures, during which the old one mostly worked. If the two
-- are alike, that takes its first two callers to be such as fail at every call on either.
local STREAK = { failures = 20, callers = 2, old_successes = 5, for_each_old_failure = 4 }

local function new_test()
  local streak = { failures = 0, callers = 0, old_successes = 0, old_failures = 0 }
  local test = { failures = 0, allowance = 0, bets = {}, streak = streak }
  for n = 1, #ODDS do test.bets[n] = { evidence = 0, new = 0, old = 0 } end
  return test
end

-- Failures count against the new version only while the old one is seen to work: each success of
-- that allows one more than three times the new calls that come for each old one.
local function weigh_old_success(test, share)
  test.allowance = 1 + math.ceil(3 * share / (1 - share))
  local streak = test.streak
  if streak and streak.failures > 0 then streak.old_successes = streak.old_successes + 1 end
end

local function weigh_new_success(test) test.streak = nil end

-- Weighs any failure, and not only a caller's first. Returns the streak if it is enough to stop.
local function weigh_streak(test, side, is_first)
  local streak = test.streak
  if not streak then return end
  if side ~= 'new' then
    if streak.failures > 0 then streak.old_failures = streak.old_failures + 1 end
    return
  end
  streak.failures, streak.callers = streak.failures + 1, streak.callers + (is_first and 1 or 0)
  local needed = math.max(STREAK.old_successes, STREAK.for_each_old_failure * streak.old_failures)
  if streak.failures >= STREAK.failures and streak.callers >= STREAK.callers
    and streak.old_successes >= needed then return streak end
end

-- Weighs a caller's first failure. `side` is nil for one that must count for neither. If that is
-- enough to stop, returns how many on the new and the old side have failed since the trouble began.
local function weigh_failure(test, share, side)
  if side == 'new' then
    if test.allowance > 0 then test.allowance = test.allowance - 1 else side = nil end
  end
  test.failures = test.failures + 1
  local weight = math.log(2) * (1 / math.log(test.failures + 1) - 1 / math.log(test.failures + 2))
  local total, best = 0, test.bets[1]
  for n, odds in ipairs(ODDS) do
    local bet = test.bets[n]
    if bet.evidence < weight then bet.new, bet.old = 0, 0 end
    bet.evidence = bet.evidence + weight
    if side then
      bet[side] = bet[side] + 1
      bet.evidence = bet.evidence * (side == 'new' and odds or 1) / (odds * share + 1 - share)
    end
    total = total + bet.evidence
    if bet.evidence > best.evidence then best = bet end
  end
  if side == 'new' and total / #ODDS >= ENOUGH then return best.new, best.old end
end
