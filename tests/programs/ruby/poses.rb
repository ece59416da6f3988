# Puts a thread to sleep in each kind of frame, and prints what Ruby says of their stacks.
require "json"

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
          sleep
        end
      end
    end

    def matched
      "special variables" =~ /var/
      sleep
    end

    def escaped
      proc { binding && sleep }.call
    end

    def rescued
      raise "no"
    rescue RuntimeError
      [1].each do
        raise "no"
      ensure
        sleep
      end
    end

    def evaluated = eval("\n\nsleep", binding, "template.erb", 40)
    def 値段 = sleep
    def +(other) = sleep
    def original = sleep
    alias renamed original
    define_method(:defined) { sleep }

    # Lines are kept in three ways, by how far into the code they are.
    class_eval "def long(n)\n#{"n += 1\nsleep if n == 0\n" * 400}end", "long.rb", 1
  end

  def self.open = Cart.build
end

def descend(depth) = depth.zero? ? sleep : descend(depth - 1)
def in_fiber = sleep

cart = Shop::Cart.new
lone = Object.new
def lone.only = sleep

POSES = {
  "nested" => -> { Shop.open },
  "matched" => -> { cart.matched },
  "escaped" => -> { cart.escaped },
  "rescued" => -> { cart.rescued },
  "evaluated" => -> { cart.evaluated },
  "名前" => -> { cart.値段 },
  "operator" => -> { cart + 1 },
  "alias" => -> { cart.renamed },
  "defined" => -> { cart.defined },
  "singleton" => -> { lone.only },
  "nameless" => -> { Class.new { def hidden = sleep }.new.hidden },
  "c calls c, which calls a block" => -> { (1..2).each_slice(1) { sleep } },
  "early line" => -> { cart.long(-2) },
  "middle line" => -> { cart.long(-20) },
  "late line" => -> { cart.long(-390) },
  "deep" => -> { descend(1000) },
  "fiber" => -> { Fiber.new { in_fiber }.resume },
}.freeze

threads = POSES.map { |name, pose| Thread.new(&pose).tap { _1.name = name } }
Thread.pass until threads.all? { _1.backtrace_locations&.first&.base_label == "sleep" && _1.stop? }
puts JSON.generate(threads.to_h { |thread|
  frames = thread.backtrace_locations.map { [_1.label, _1.path, _1.lineno] }
  [thread.name, { tid: thread.native_thread_id, frames: }]
})
$stdout.flush
$stdin.read
