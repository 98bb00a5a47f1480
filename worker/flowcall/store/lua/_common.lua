local call = redis.call
local args = {}
for i = 1, #ARGV, 2 do args[ARGV[i]] = ARGV[i + 1] end

-- Redis's clock, in milliseconds, is the only one that leases trust.
local time = call('TIME')
local seconds = tonumber(time[1])
local now = seconds * 1000 + math.floor(time[2] / 1000)
local DAY = 86400

local function job_key(job) return 'rq:job:' .. job end
local function results_key(job) return 'rq:results:' .. job end
local function queue_key(queue) return 'rq:queue:' .. queue end
local function intermediate_key(queue) return 'rq:queue:' .. queue .. ':intermediate' end

-- A call is a hash while it runs, then for a while a string: "format digest job sealed-result".
local function running_key(id) return 'flowcall:running:' .. id end
local function finished_key(id) return 'flowcall:call:' .. id end
local function journal_key(id) return 'flowcall:journal:' .. id end
local function leases_key(queue) return 'flowcall:leases:' .. queue end
local function conversation_key(conversation) return 'flowcall:running-in:' .. conversation end
-- The job that carries a call which no worker has seen yet.
local function sent_key(id) return 'flowcall:sent:' .. id end

-- Redis checks maxmemory only until a script's first write. A call that has started must be
-- able to end even when new ones are refused.
local function pass_memory_limit() call('DEL', 'flowcall:nothing') end

-- The digest, the job, and where the result starts.
local function split_finished(record) return string.match(record, '^1 (%S+) (%S+) ()') end

