-- Sets c to one new value in --range-size random rows.
local statement = require("benchreport_statement")

statement.define(function()
   local count = sysbench.opt.range_size
   return {
      sql = "UPDATE sbtest%d SET c = ? WHERE id IN (" .. statement.placeholders(count) .. ")",
      sets_c = true,
      keys = count,
      draw = function(keys)
         for index = 1, count do
            keys[index] = statement.random_key()
         end
      end,
   }
end)
