# For each line of its input, works for that many milliseconds, and then answers with a line.
require "json"

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def encode(number)
  order = { id: number, items: Array.new(40) { { name: "item #{_1}", price: _1 } } }
  JSON.generate(JSON.parse(JSON.generate(order))).gsub(/\d+/, "n")
end

def handle(milliseconds)
  stop = cpu_time + (milliseconds / 1000.0)
  encode(milliseconds) while cpu_time < stop
end

def serve
  while (line = $stdin.gets)
    handle(Integer(line))
    puts "done"
  end
end

$stdout.sync = true
serve
