-- Reads the rows whose key is in a list of --range-size values.
local statement = require("benchreport_statement")

sysbench.cmdline.options.hot = {"Always the same consecutive ids, from the middle of the table", false}
sysbench.cmdline.options.only_c = {"Return c without the key", false}

statement.define(function()
   local opt = sysbench.opt
   local columns = opt.only_c and "c" or statement.columns()
   local middle = math.floor(opt.table_size / 2)
   return {
      sql = "SELECT " .. columns .. " FROM sbtest%d WHERE " .. opt.key ..
         " IN (" .. statement.placeholders(opt.range_size) .. ")",
      keys = opt.range_size,
      draw = function(keys)
         for index = 1, opt.range_size do
            keys[index] = opt.hot and middle + index or statement.random_key()
         end
      end,
   }
end)
