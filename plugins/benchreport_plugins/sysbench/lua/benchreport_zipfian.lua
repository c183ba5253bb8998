-- Draws n from 1 to `count`, with a probability proportional to n ^ -exponent.
-- sysbench 1.0 has no such distribution, and using ours on 1.1 too keeps the two comparable.
-- By rejection-inversion (Hormann and Derflinger, 1996): exact, and with no table to build.
return function(count, exponent)
   local power = 1 - exponent

   -- The area under x ^ -exponent, up to a constant, and its inverse.
   local function area(x)
      return power == 0 and math.log(x) or x ^ power / power
   end

   local function edge(point)
      return power == 0 and math.exp(point) or (point * power) ^ (1 / power)
   end

   local low, high = area(1.5) - 1, area(count + 0.5)
   return function()
      while true do
         local point = low + sysbench.rand.uniform_double() * (high - low)
         local n = math.min(count, math.max(1, math.floor(edge(point) + 0.5)))
         if point >= area(n + 0.5) - n ^ -exponent then
            return n
         end
      end
   end
end
