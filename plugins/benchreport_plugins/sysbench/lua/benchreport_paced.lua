-- Runs the test that $BENCHREPORT_SCRIPT names, but only in the turns that it is given.
--
-- Each thread prints "ready", then reads one order, a line of fixed width: a turn's number, and the
-- microseconds that it works unmeasured and then measured. It answers
-- "turn MEASURED UNMEASURED BEGAN ENDED BUSY LONGEST": two counts of events, then the times of the last
-- part, the sum of its latencies and the longest. At the end of its input it stops.
-- Waiting happens between events, so no lock is held over it and no latency includes it.
local timing = dofile((sysbench.cmdline.script_path:gsub("[^/]*$", "benchreport_timing.lua", 1)))
local now, say, record = timing.now, timing.say, timing.record

-- Under a name of our own, since the test may declare it too.
local ffi = require("ffi")
ffi.cdef([[ long benchreport_read(int, void *, size_t) asm("read"); ]])

local EINTR, ORDER_BYTES = 4, 32
local order = ffi.new("char[?]", ORDER_BYTES)
local turn, lead_in, length, began, deadline, events, unmeasured, event_began, busy, longest

local function read_order()
   local filled = 0
   while filled < ORDER_BYTES do
      local count = tonumber(ffi.C.benchreport_read(0, order + filled, ORDER_BYTES - filled))
      if count > 0 then
         filled = filled + count
      elseif count == 0 or ffi.errno() ~= EINTR then
         return nil
      end
   end
   return ffi.string(order, ORDER_BYTES):match("(%d+) +(%d+) +(%d+)")
end

local function wait_for_turn()
   if not turn then
      say("ready")
   end
   while true do
      local number, first, second = read_order()
      if not number then
         return false
      elseif number ~= turn then
         turn, lead_in, length = number, first / 1e6, second / 1e6
         began, events, unmeasured, busy, longest = now(), 0, 0, 0, 0
         return true
      end
      -- Meant for a thread that got no CPU all turn. Working it off now would stretch the turn.
      say("turn 0 0 0 0 0 0")
   end
end

local test_event = assert(event, os.getenv("BENCHREPORT_SCRIPT") .. " defines no event function")

local function end_turn()
   lead_in, deadline = nil, nil
   say(("turn %d %d %.6f %.6f %.9f %.6f"):format(events, unmeasured, began, now(), busy, longest))
end

-- After an error that it ignores, sysbench calls this afresh, so all its state is kept outside.
function event(thread_id)
   while not deadline do
      if not lead_in and not wait_for_turn() then
         return true
      end
      while lead_in > 0 and (unmeasured == 0 or now() < began + lead_in) do
         if test_event(thread_id) then
            return true
         end
         unmeasured = unmeasured + 1
      end
      if length > 0 then
         began = now()
         deadline = began + length
         ffi.C.sb_event_start(thread_id)
      else
         end_turn()
      end
   end
   event_began = event_began or now()
   local stop = test_event(thread_id)
   local ended = now()
   -- With sysbench's own --rate, only sysbench knows how long an event was queued.
   if sysbench.opt.rate == 0 then
      record(ended - event_began)
   end
   longest = math.max(longest, ended - event_began)
   events, busy, event_began = events + 1, busy + ended - event_began, nil
   if ended >= deadline then
      end_turn()
   end
   return stop
end
