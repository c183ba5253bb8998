-- The parameters of a user's statements. Each has `values`, which `draw` fills anew.
local zipfian = require("benchreport_zipfian")

local parameters = {}

local function below(count)
   return math.floor(sysbench.rand.uniform_double() * count)
end

-- Every client of a round carries on where the ones before it stopped. Its lines are "PLACE COUNT".
local function counted_so_far(path, place)
   local file, most = io.open(path), 0
   if file then
      for own, count in file:read("*a"):gmatch("(%d+) (%d+)\n") do
         most = tonumber(own) == place and math.max(most, tonumber(count)) or most
      end
      file:close()
   end
   return most
end

local function source(parameter, place, path)
   if parameter.uniform then
      local low, high = unpack(parameter.uniform)
      return function() return low + below(high - low + 1) end
   elseif parameter.zipfian then
      local low, high = unpack(parameter.zipfian)
      local rank = zipfian(high - low + 1, parameter.exponent)
      return function() return low + rank() - 1 end
   elseif parameter.choice then
      return function() return parameter.choice[1 + below(#parameter.choice)] end
   end
   local first, last = unpack(parameter.sequence)
   local threads, offset = sysbench.opt.threads, sysbench.tid or 0
   parameter.counted = counted_so_far(path, place)
   return function()
      local step = parameter.counted + offset
      parameter.counted = parameter.counted + threads
      return first + (last and step % (last - first + 1) or step)
   end
end

-- Gives them by name.
function parameters.start(list, path)
   local named = {}
   for place, parameter in ipairs(list) do
      parameter.values, parameter.source = {}, source(parameter, place, path)
      named[parameter.name] = parameter
   end
   return named
end

function parameters.draw(list)
   for _, parameter in ipairs(list) do
      for index = 1, parameter.count do
         parameter.values[index] = parameter.source()
      end
   end
end

function parameters.as_sql(parameter)
   local words = {}
   for index, value in ipairs(parameter.values) do
      local text = parameter.literals and parameter.literals[value]
      text = text or (value % 1 == 0 and "%.0f" or "%.15g"):format(value)
      -- After a minus sign, it would start a comment.
      words[index] = text:byte() == 45 and "(" .. text .. ")" or text
   end
   return table.concat(words, ", ")
end

function parameters.finish(list, path)
   for place, parameter in ipairs(list) do
      if parameter.counted then
         local file = assert(io.open(path, "a"))
         file:write(("%d %.0f\n"):format(place, parameter.counted))
         file:close()
      end
   end
end

return parameters
