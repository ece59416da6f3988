# deep_gaps.rb IDLE_THREADS is the twin of deep_gaps.py.
DEPTH = 50
SHORTEST_GAP_NS = 1000

def watch
  while (line = $stdin.gets)
    start = last = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    stop = start + (line.to_f * 1e9).to_i
    lost = 0
    while last < stop
      now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
      lost += now - last if now - last > SHORTEST_GAP_NS
      last = now
    end
    puts "#{last - start} #{lost}"
  end
end

$stdout.sync = true
idle = Array.new(Integer(ARGV[0])) { Thread.new { sleep } }
Thread.pass until idle.all?(&:stop?)
(2...DEPTH).each do |link|
  callee = link + 1 < DEPTH ? "link#{link + 1}" : "watch"
  Object.class_eval "def link#{link} = #{callee}", __FILE__, __LINE__
end
link2
