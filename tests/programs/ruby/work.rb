# Workloads of known cost. The arguments name those to run, and the last line printed has the
# seconds that each part took.
require "json"
require "zlib"

SECONDS = Hash.new(0.0)

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
def wall_time = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def repeat_for(seconds)
  stop = cpu_time + seconds
  yield while cpu_time < stop
end

def count(n)
  n -= 1 while n > 0 # line: count
end

def spin(seconds) = repeat_for(seconds) { count(5000) }

def measure(name, clock = :cpu_time)
  start = send(clock)
  yield
  SECONDS[name] += send(clock) - start
end

module Shop
  class Cart
    def self.build(seconds) = spin(seconds)

    def total(seconds)
      spin(seconds * 0.75) # line: most
      spin(seconds * 0.25) # line: least
    end

    def discount(seconds)
      "10%".match(/\d+/)
      [1].each { spin(seconds) }
    end
  end
end

def shares
  cart = Shop::Cart.new
  4.times do
    measure("Shop::Cart#total") { cart.total(0.15) }
    measure("Shop::Cart.build") { Shop::Cart.build(0.075) }
    measure("block in Shop::Cart#discount") { cart.discount(0.025) }
  end
end

# Methods of one object have no class in their names.
CHAINS = Object.new
%w[a b].each do |chain|
  49.times { CHAINS.instance_eval "def #{chain}#{_1} = #{chain}#{_1 + 1}", __FILE__, __LINE__ }
  CHAINS.instance_eval "def #{chain}49 = count(1000)", __FILE__, __LINE__
end

def chains
  repeat_for(0.6) do
    100.times do
      CHAINS.a0
      CHAINS.b0
    end
  end
end

def bottom = spin(0.1)
def link(depth) = depth == 1 ? bottom : link(depth - 1)
def deep = link(1000)

def compress(text) = Zlib::Deflate.deflate(text, 9)
def weigh(item) = count(500) || item

def native
  text = Random.new(1).bytes(50_000).unpack1("H*")
  repeat_for(0.15) { compress(text) }
  repeat_for(0.15) { [3, 1, 2].cycle(20).to_a.sort { |a, b| weigh(a) <=> weigh(b) } }
end

def in_thread = spin(0.1)
def in_fiber = spin(0.1)
def in_ractor = spin(0.1)

def threads
  workers = %w[first-worker-with-a-long-name second].map do |name|
    Thread.new do
      Thread.current.name = name
      SECONDS[name] = Thread.current.native_thread_id
      in_thread
    end
  end
  workers.each(&:join)
  Fiber.new { in_fiber }.resume
  Warning[:experimental] = false
  ractor = Ractor.new { in_ractor }
  ractor.respond_to?(:value) ? ractor.value : ractor.take
end

def idle(queue) = queue.pop
def nap = sleep(0.15)
def toil = spin(0.1)

def waits
  queue = Queue.new
  waiter = Thread.new { measure("Object#idle", :wall_time) { idle(queue) } }
  Thread.pass until waiter.stop?
  2.times do
    measure("Object#nap", :wall_time) { nap }
    measure("Object#toil", :wall_time) { toil }
  end
  queue << 1
  waiter.join
end

def job = spin(0.15) # line: job
def in_worker = spin(0.15)
def in_threads_worker = spin(0.15)
def subprocess = spin(0.15)

def processes
  fork { in_worker }
  Thread.new { fork { in_threads_worker } }.join
  spawn(File.readlink("/proc/self/exe"), "--disable-gems", __FILE__, "subprocess")
  Process.waitall
end

def odd_round(holder, round) = holder.send("round#{round}")
def even_round(holder, round) = holder.send("round#{round}")

# Each round's code is freed, and the next round's takes its place in memory.
def churn
  round = 0
  repeat_for(0.3) do
    round += 1
    holder = Object.new
    holder.instance_eval("def round#{round} = spin(0.004)", "round#{round}.rb", round)
    round.odd? ? odd_round(holder, round) : even_round(holder, round)
    GC.start
  end
end

def before_move = spin(0.1)
def after_move = spin(0.1)

def compaction
  before_move
  roomy = RUBY_VERSION < "3.2" ? { double_heap: true } : { expand_heap: true }
  GC.verify_compaction_references(toward: :empty, **roomy) # moves all that can move
  after_move
end

ARGV.each { send(_1) }
puts JSON.generate(SECONDS.merge(yjit: defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?))
