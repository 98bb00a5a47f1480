-- Stores a definition as the next version and publishes it, unless it is the published one.
local key = 'flowcall:function:' .. args.id
local published = call('HGET', key, 'published')
if published and call('HGET', key, 'digest:' .. published) == args.digest then
  return tonumber(published)
end
local version = call('HINCRBY', key, 'latest', 1)
call('HSET', key, 'format', 1, 'published', version, 'definition:' .. version, args.definition,
  'digest:' .. version, args.digest, 'created:' .. version, now)
call('SADD', 'flowcall:functions', args.id)
return version
