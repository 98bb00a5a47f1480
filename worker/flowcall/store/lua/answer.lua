-- Gives a job a result without running anything: its id is finished, or is another call's.
-- include rq
local job = { id = args.job, queue = args.queue, stream = args.stream }
if not take_ticket(job) then return 0 end
remove_arguments(job, args.description)
deliver({ job })

-- This job's copy of the result outlives the first one's, so point clients to it.
local finished = args.repeated and call('GET', finished_key(args.id))
if finished then
  local digest, _, start = split_finished(finished)
  call('SET', finished_key(args.id),
    '1 ' .. digest .. ' ' .. job.id .. ' ' .. string.sub(finished, start), 'KEEPTTL')
end
call('DEL', sent_key(args.id))
return 1
