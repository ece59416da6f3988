# Works under each kind of frame, and prints what Ruby's own backtraces say of those stacks.
require "json"

BACKTRACES = {}

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def probe
  BACKTRACES[$pose] = caller_locations.map { [_1.label, _1.path, _1.lineno] }
  stop = cpu_time + 0.003
  nil while cpu_time < stop
end

module Shop
  module Taxed
    def tax = yield
  end

  class Cart
    include Taxed
    @variable_before_name = 1

    def self.build = new.total

    def total
      [1].each do
        tax do
          probe
        end
      end
    end

    def matched
      "special variables" =~ /var/
      probe
    end

    def escaped
      proc { binding && probe }.call
    end

    def rescued
      raise "no"
    rescue RuntimeError
      catch(:out) do
        throw :out
      ensure
        probe
      end
    end

    def evaluated = eval("\n\nprobe", binding, "template.erb", 40)
    def 値段 = probe
    def +(other) = probe
    def original = probe
    alias renamed original
    define_method(:defined) { probe }

    # Lines are kept in three ways, by how far into the code they are.
    class_eval "def long(n)\n#{"n += 1\nprobe if n == 0\n" * 400}end", "long.rb", 1
  end

  def self.open = Cart.build
end

def in_fiber = probe

cart = Shop::Cart.new
lone = Object.new
def lone.only = probe

POSES = {
  "nested" => -> { Shop.open },
  "matched" => -> { cart.matched },
  "escaped" => -> { cart.escaped },
  "rescued" => -> { cart.rescued },
  "evaluated" => -> { cart.evaluated },
  "wide name" => -> { cart.値段 },
  "operator" => -> { cart + 1 },
  "alias" => -> { cart.renamed },
  "defined" => -> { cart.defined },
  "singleton" => -> { lone.only },
  "nameless" => -> { Class.new { def hidden = probe }.new.hidden },
  "c calls c, which calls a block" => -> { (1..2).each_slice(1) { probe } },
  "early line" => -> { cart.long(-2) },
  "middle line" => -> { cart.long(-20) },
  "late line" => -> { cart.long(-390) },
  "class body" => -> { load File.join(__dir__, "poses_loaded.rb") },
  "fiber" => -> { Fiber.new { in_fiber }.resume },
}.freeze

12.times do
  POSES.each do |name, pose|
    $pose = name
    pose.call
  end
end
puts JSON.generate(BACKTRACES)
