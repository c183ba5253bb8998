-- Sets c in one row, drawing id n with a probability proportional to n ^ -0.8.
-- sysbench 1.0 has no such distribution, and using ours on 1.1 too keeps the two comparable.
local statement = require("benchreport_statement")

local EXPONENT = 0.8
local POWER = 1 - EXPONENT

-- The area under x ^ -EXPONENT, up to a constant.
local function area(x)
   return x ^ POWER / POWER
end

-- Rejection-inversion (Hormann and Derflinger, 1996): exact, and with no table to build.
local function zipfian(rows)
   local low, high = area(1.5) - 1, area(rows + 0.5)
   return function(keys)
      while true do
         local point = low + sysbench.rand.uniform_double() * (high - low)
         local id = math.min(rows, math.max(1, math.floor((point * POWER) ^ (1 / POWER) + 0.5)))
         if point >= area(id + 0.5) - id ^ -EXPONENT then
            keys[1] = id
            return
         end
      end
   end
end

statement.define(function()
   return {
      sql = "UPDATE sbtest%d SET c = ? WHERE id = ?",
      sets_c = true,
      keys = 1,
      draw = zipfian(sysbench.opt.table_size),
   }
end)
