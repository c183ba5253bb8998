-- Runs the test that $BENCHREPORT_SCRIPT names, and prints each statement that it sends, with its values.
dofile((sysbench.cmdline.script_path:gsub("[^/]*$", "benchreport_script.lua", 1)))

local ffi = require("ffi")

local function show(sql)
   print("statement: " .. sql:gsub("%s+", " "))
end

-- sysbench's objects are C structures, whose methods can't be replaced.
local function spy(real, own)
   return setmetatable(own, {__index = function(_, name)
      local member = real[name]
      return type(member) == "function" and function(_, ...) return member(real, ...) end or member
   end})
end

local function literal(parameter)
   if parameter.is_null[0] ~= 0 then
      return "NULL"
   elseif parameter.type == sysbench.sql.type.VARCHAR then
      return "'" .. ffi.string(parameter.buffer, parameter.data_len[0]):gsub("'", "''") .. "'"
   end
   return tostring(tonumber(parameter.buffer[0]))
end

local function statement(real, sql)
   local parameters = {}
   return spy(real, {
      bind_param = function(_, ...)
         parameters = {...}
         return real:bind_param(...)
      end,
      execute = function()
         local used = 0
         show((sql:gsub("%?", function()
            used = used + 1
            return parameters[used] and literal(parameters[used])
         end)))
         return real:execute()
      end,
   })
end

local function connection(real)
   local own = {prepare = function(_, sql) return statement(real:prepare(sql), sql) end}
   for _, method in ipairs({"query", "query_row"}) do
      own[method] = function(_, sql)
         show(sql)
         return real[method](real, sql)
      end
   end
   return spy(real, own)
end

local real_driver = sysbench.sql.driver
function sysbench.sql.driver(...)
   local real = real_driver(...)
   return spy(real, {connect = function() return connection(real:connect()) end})
end
