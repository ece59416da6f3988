# frozen_string_literal: true

require_relative "library"

module Pyrometer
  # Tags belong to a fiber, and the library knows only threads. Under a fiber scheduler, each switch
  # gives the thread the tags of the fiber that it turns to.
  module Tags # :nodoc:
    NONE = [].freeze

    class << self
      def with(tags)
        own = tags.map do |name, value|
          raise ArgumentError, "a tag needs a name" if name.to_s.empty?

          [Library.c_string(name), Library.c_string(value)]
        end
        follow_fibers if Fiber.scheduler
        outer = wanted
        begin
          apply(Thread.current[:pyrometer_tags] = outer + own)
          yield
        ensure
          apply(Thread.current[:pyrometer_tags] = outer)
        end
      end

      private

      def wanted = Thread.current[:pyrometer_tags] || NONE

      def apply(tags)
        applied = Thread.current.thread_variable_get(:pyrometer_applied) || NONE
        return if tags.equal?(applied) || !Library.loaded?

        same = 0
        same += 1 while same < tags.size && tags[same].equal?(applied[same])
        (applied.size - same).times { Library::TAG_POP.call }
        tags.drop(same).each { |name, value| Library::TAG_PUSH.call(name, value) }
        Thread.current.thread_variable_set(:pyrometer_applied, tags)
      end

      def follow_fibers
        @follow_fibers ||= TracePoint.trace(:fiber_switch) { apply(wanted) if Fiber.scheduler }
      end
    end
  end
end
