-- The frame of a test whose event is one autocommit statement on a random table.
require("oltp_common")

sysbench.cmdline.options.key = {"Column to search by: id or k", "id"}
sysbench.cmdline.options.covered = {"Return only that column, so that its index is enough", false}
sysbench.cmdline.options.explain = {"Print the statement's plan before starting", false}

local statement = {}

-- What a read returns. With c, only the row itself can answer it.
function statement.columns()
   return sysbench.opt.covered and sysbench.opt.key or sysbench.opt.key .. ", c"
end

function statement.placeholders(count)
   return string.rep("?", count, ", ")
end

function statement.random_key()
   return sysbench.rand.uniform(1, sysbench.opt.table_size)
end

function statement.explain(sql)
   if not sysbench.opt.explain or sysbench.tid ~= 0 then
      return
   end
   local plan = con:query("EXPLAIN " .. sql)
   for _ = 1, plan.nrows do
      local row, cells = plan:fetch_row(), {}
      for column = 1, plan.nfields do
         cells[column] = row[column] or "-"
      end
      print("plan: " .. table.concat(cells, " | "):sub(1, 200))
   end
end

-- `describe` is called once options are known, and gives:
--   sql       with %d for the table's number
--   sets_c    whether the first parameter is a new value for c
--   keys      how many integer parameters follow
--   draw      a function that fills a list with them
function statement.define(describe)
   local test
   local keys = {}

   local function example_sql()
      local used = test.sets_c and -1 or 0
      test.draw(keys)
      return (test.sql:format(1):gsub("%?", function()
         used = used + 1
         return used == 0 and "'c'" or keys[used]
      end))
   end

   function prepare_statements()
      test = describe()
      statement.explain(example_sql())
      for number = 1, sysbench.opt.tables do
         local prepared, parameters = con:prepare(test.sql:format(number)), {}
         if test.sets_c then
            parameters[1] = prepared:bind_create(sysbench.sql.type.CHAR, 120)
         end
         for _ = 1, test.keys do
            parameters[#parameters + 1] = prepared:bind_create(sysbench.sql.type.INT)
         end
         prepared:bind_param(unpack(parameters))
         stmt[number].own, param[number].own = prepared, parameters
      end
   end

   function event()
      local number = sysbench.rand.uniform(1, sysbench.opt.tables)
      local parameters, skipped = param[number].own, 0
      if test.sets_c then
         parameters[1]:set(get_c_value())
         skipped = 1
      end
      test.draw(keys)
      for index = 1, test.keys do
         parameters[skipped + index]:set(keys[index])
      end
      stmt[number].own:execute()
   end
end

return statement
