-- Posts each line of a file in turn. Every request gets a new X-GitHub-Delivery if asked to.
local requests, sent, numbered = {}, 0, false

function init(args)
  numbered = wrk.headers["X-GitHub-Delivery"] ~= nil
  for line in io.lines(args[1]) do
    requests[#requests + 1] = numbered and line or wrk.format("POST", "/", nil, line)
  end
end

function request()
  sent = sent + 1
  local next = requests[(sent - 1) % #requests + 1]
  if not numbered then return next end
  wrk.headers["X-GitHub-Delivery"] = tostring(sent)
  return wrk.format("POST", "/", nil, next)
end

function done(summary, latency)
  io.write(string.format('{"requests": %d, "refused": %d, "seconds": %f, "p99": %f}\n',
    summary.requests, summary.errors.status, summary.duration / 1e6, latency:percentile(99) / 1e6))
end
