-- A user's own statements, as runners/queries/description.py describes them in the file QUERY.lua.
local parameters = require("benchreport_parameters")
local sql = require("benchreport_sql")

sysbench.cmdline.options = {
   query = {"The start of the paths of the test's files", ""},
   open_snapshot = {"Hold a snapshot open on another connection", false},
}

local MOST_ANSWERS, ANSWER_SECONDS = 20, 2
local test, named, connection, holder
local senders = {}

local function joined(statement, word_for)
   local words = {statement.parts[1]}
   for place, name in ipairs(statement.names) do
      words[2 * place], words[2 * place + 1] = word_for(named[name]), statement.parts[place + 1]
   end
   return table.concat(words)
end

local function as_text(statement)
   return function() return connection:query(joined(statement, parameters.as_sql)) end
end

local function prepared_for_postgres(statement, shown)
   local types, used, numbered = {}, {}, {}
   local text = joined(statement, function(parameter)
      if not numbered[parameter] then
         local numbers = {}
         for index = 1, parameter.count do
            types[#types + 1] = parameter.type
            numbers[index] = "$" .. #types
         end
         used[#used + 1], numbered[parameter] = parameter, table.concat(numbers, ", ")
      end
      return numbered[parameter]
   end)
   local execute, arguments = sql.prepare_for_postgres(connection, text, types, shown), {}
   return function()
      for place, parameter in ipairs(used) do
         arguments[place] = parameters.as_sql(parameter)
      end
      return connection:query(#used > 0 and execute .. "(" .. table.concat(arguments, ", ") .. ")" or execute)
   end
end

local function bound_for_mysql(prepared, parameter)
   if parameter.literals then
      local longest = 1
      for text in pairs(parameter.literals) do
         longest = math.max(longest, #text)
      end
      return prepared:bind_create(sysbench.sql.type.VARCHAR, longest)
   end
   return prepared:bind_create(sysbench.sql.type[parameter.type == "numeric" and "DOUBLE" or "BIGINT"])
end

local function prepared_for_mysql(statement, shown)
   local text = joined(statement, function(parameter) return ("?"):rep(parameter.count, ", ") end)
   local prepared, bound = sql.prepare_for_mysql(connection, text, shown), {}
   for _, name in ipairs(statement.names) do
      for _ = 1, named[name].count do
         bound[#bound + 1] = bound_for_mysql(prepared, named[name])
      end
   end
   prepared:bind_param(unpack(bound))
   return function()
      local place = 0
      for _, name in ipairs(statement.names) do
         for _, value in ipairs(named[name].values) do
            place = place + 1
            if type(value) == "string" then
               bound[place]:set(value)
            else
               -- sysbench's own setter writes a double past the end of its buffer.
               bound[place].buffer[0] = value
            end
         end
      end
      return prepared:execute()
   end
end

local function start(prepares)
   test = dofile(sysbench.opt.query .. ".lua")
   named = parameters.start(test.params, sysbench.opt.query .. ".counted")
   connection = sql.connect()
   if not test.writes then
      -- Such a test may run on data that other rounds will use.
      connection:query(sql.is_postgres() and "SET default_transaction_read_only = on"
         or "SET SESSION TRANSACTION READ ONLY")
   end
   local prepare = sql.is_postgres() and prepared_for_postgres or prepared_for_mysql
   for place, statement in ipairs(test.statements) do
      local function shown()
         return joined(statement, function(parameter)
            return parameter.values[1] and parameters.as_sql(parameter) or ":" .. parameter.name
         end)
      end
      local send = prepares and statement.can_be_prepared and prepare(statement, shown) or as_text(statement)
      senders[place] = function() return sql.attempt(connection, shown, send) end
   end
end

function thread_init(thread_id)
   start(sysbench.opt.db_ps_mode ~= "disable")
   if sysbench.opt.open_snapshot and thread_id == 0 then
      holder = sql.connect()
      holder:query(sql.is_postgres() and "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"
         or "START TRANSACTION WITH CONSISTENT SNAPSHOT")
   end
end

function event()
   parameters.draw(test.params)
   for _, send in ipairs(senders) do
      send()
   end
end

function thread_done()
   parameters.finish(test.params, sysbench.opt.query .. ".counted")
end

-- Engines print numbers, booleans and padded text in their own ways.
local function plain(value)
   if value and value:find("^%-?[%d.]+e?[-+]?%d*$") and value:find("[.e]") and tonumber(value) then
      local number = tonumber(value)
      return (number % 1 == 0 and "%.0f" or "%.6g"):format(number)
   end
   return value and (({t = "1", f = "0"})[value] or value:gsub(" +$", "")) or "\0"
end

-- A sum over the rows, since their order is often left open.
local function digest(result, sum)
   for _ = 1, result and result.nrows or 0 do
      local row, hash = result:fetch_row(), 1
      for column = 1, result.nfields do
         local text = plain(row[column]) .. "\31"
         for index = 1, #text do
            hash = (hash * 65599 + text:byte(index)) % 4294967291
         end
      end
      -- Squared, or two rows could swap a value unseen.
      sum = (sum + hash + (hash % 67108859) ^ 2) % 4294967291
   end
   return sum
end

local function answers()
   start(false)
   local began = os.time()
   for _ = 1, #test.params > 0 and MOST_ANSWERS or 1 do
      local sum = 0
      parameters.draw(test.params)
      for _, send in ipairs(senders) do
         sum = digest(send(), sum)
      end
      print(("answer %08x"):format(sum))
      if os.time() - began >= ANSWER_SECONDS then
         break
      end
   end
end

local function examples()
   start(false)
   parameters.draw(test.params)
   for _, statement in ipairs(test.statements) do
      if statement.can_be_prepared then
         local text = joined(statement, parameters.as_sql)
         print("example " .. text:gsub(".", function(letter) return ("%02x"):format(letter:byte()) end))
      end
   end
end

sysbench.cmdline.commands = {answers = {answers}, examples = {examples}}
