# frozen_string_literal: true

require_relative "pyrometer/config"
require_relative "pyrometer/library"
require_relative "pyrometer/middleware"
require_relative "pyrometer/tags"
require_relative "pyrometer/version"

# Continuous profiling from inside a Ruby program.
#
#   Pyrometer.configure { |config| config.application_name = "shop" }
#   Pyrometer.tag_wrapper("job" => "import") { ... }
module Pyrometer
  @running = [] # its pop is atomic

  class << self
    # Starts profiling and uploading, in place of any earlier agent. Returns whether it runs.
    def configure
      config = Config.new
      yield config if block_given?
      config.check
      return Library.warn_unsupported unless Library.loaded?

      start(Library.create_agent(config), config)
      instrument_rails if config.autoinstrument_rails
      true
    end

    # Stops profiling, and sends what is left within 3 seconds. Returns whether all was sent.
    def shutdown
      agent, = @running.pop
      agent ? Library.finish_agent(agent) : false
    end
    alias stop shutdown

    # Tags this thread's samples in a block, and returns the block's value.
    def tag_wrapper(tags, &)
      Tags.with(tags, &)
    end

    def tag(*)
      warn "Pyrometer.#{__callee__} does nothing; use tag_wrapper", uplevel: 1
    end
    alias remove_tags tag

    def tag_pid # :nodoc:
      agent, config = @running.last
      Library.set_tag(agent, "pid", Process.pid) if config&.report_pid
    end

    private

    def start(agent, config)
      shutdown
      @running << [agent, config]
      Process.singleton_class.prepend(AfterFork) if config.report_pid
      tag_pid
      Library.start_agent(agent)
    rescue StandardError
      shutdown
      raise
    end

    def instrument_rails
      return if @has_rails || !defined?(ActiveSupport.on_load)

      @has_rails = true
      ActiveSupport.on_load(:action_controller) do
        prepend_around_action do |controller, action|
          name = "#{controller.controller_name}/#{controller.action_name}"
          Pyrometer.tag_wrapper({ "action" => name }, &action)
        end
      end
    end
  end

  # The library goes on in a forked child by itself. Only the tag pid needs Ruby's help.
  module AfterFork # :nodoc:
    def _fork
      super.tap { |pid| Pyrometer.tag_pid if pid.zero? }
    end

    def daemon(*)
      super.tap { Pyrometer.tag_pid }
    end
  end

  at_exit { shutdown }
end

Pyroscope = Pyrometer unless defined?(Pyroscope)
