-- Adds to the static parameters that are known to be secret. The stamp tells workers of a change.
local added = 0
for _, path in ipairs(cjson.decode(args.paths)) do
  added = added + call('SADD', 'flowcall:static-secrets:1', path)
end
if added > 0 then call('SET', 'flowcall:static-secrets-stamp', args.stamp) end
return added
