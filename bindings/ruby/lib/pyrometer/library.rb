# frozen_string_literal: true

module Pyrometer
  class Error < StandardError; end

  # pyrometer.h, through Fiddle. The library never calls back, so it never needs the GVL.
  module Library # :nodoc:
    PATH = File.join(__dir__, "libpyrometer.so")
    CPU = 1
    WALL = 2
    INTERPRETER = 8
    SUBPROCESSES = 32
    TAG_THREAD_ID = 128
    ERROR_INVALID = 3

    def self.loaded? = const_defined?(:HANDLE)

    if File.exist?(PATH) && !RUBY_PLATFORM.include?("musl")
      require "fiddle"
      HANDLE = Fiddle::Handle.new(PATH, Fiddle::RTLD_NOW)

      # Only those that may wait let go of the GVL.
      def self.function(name, arity, result = Fiddle::TYPE_UINTPTR_T, waits: false)
        Fiddle::Function.new(HANDLE[name], [Fiddle::TYPE_VOIDP] * arity, result, need_gvl: !waits)
      end

      ERROR_CODE = function("pyro_error_code", 1, Fiddle::TYPE_INT)
      ERROR_MESSAGE = function("pyro_error_message", 1, Fiddle::TYPE_VOIDP)
      ERROR_DESTROY = function("pyro_error_destroy", 1, Fiddle::TYPE_VOID)
      TAG_PUSH = function("pyro_tag_push", 2, Fiddle::TYPE_VOID)
      TAG_POP = function("pyro_tag_pop", 0, Fiddle::TYPE_VOID)
      AGENT_CREATE = function("pyro_agent_create", 2)
      AGENT_SET_TAG = function("pyro_agent_set_tag", 3)
      AGENT_START = function("pyro_agent_start", 1, waits: true)
      AGENT_STOP = function("pyro_agent_stop", 1, waits: true)
      AGENT_DESTROY = function("pyro_agent_destroy", 1, Fiddle::TYPE_VOID, waits: true)
    end

    # Bytes for a call, where the collector cannot move them.
    class Memory
      def initialize
        @kept = []
      end

      def put(bytes)
        @kept << Fiddle::Pointer.malloc(bytes.bytesize, Fiddle::RUBY_FREE)
        @kept.last[0, bytes.bytesize] = bytes
        @kept.last.to_i
      end

      def text(value) = value.to_s.empty? ? 0 : put(Library.c_string(value))

      # Two NULLs end it, so that it is also a list of pairs.
      def list(values)
        values.empty? ? 0 : put([*values.map { put(Library.c_string(_1)) }, 0, 0].pack("Q*"))
      end

      def struct(layout, *fields)
        bytes = fields.pack(layout)
        put([bytes.bytesize + 8].pack("Q") + bytes)
      end

      def free = @kept.each(&:call_free)
    end

    class << self
      def warn_unsupported
        warn "Pyrometer profiles only on Linux with glibc, and does nothing here" unless @has_warned
        @has_warned = true
        false
      end

      def c_string(value)
        text = value.to_s.b
        raise ArgumentError, "#{value.inspect} holds a NUL" if text.include?("\0")

        text << "\0"
      end

      def create_agent(config)
        memory = Memory.new
        out = memory.put([0].pack("Q"))
        check(AGENT_CREATE.call(agent_opts(memory, config), out))
        Fiddle::Pointer.new(out)[0, 8].unpack1("Q")
      ensure
        memory.free
      end

      def start_agent(agent) = check(AGENT_START.call(agent))

      def set_tag(agent, name, value)
        check(AGENT_SET_TAG.call(agent, c_string(name), c_string(value)))
      end

      def finish_agent(agent)
        error = AGENT_STOP.call(agent)
        ERROR_DESTROY.call(error)
        AGENT_DESTROY.call(agent)
        error.zero?
      end

      private

      def check(error)
        return if error.zero?

        kind = ERROR_CODE.call(error) == ERROR_INVALID ? ArgumentError : Error
        message = ERROR_MESSAGE.call(error).to_s.force_encoding(Encoding::UTF_8)
        ERROR_DESTROY.call(error)
        raise kind, message
      end

      def profiler_opts(memory, config)
        flags = INTERPRETER
        flags |= SUBPROCESSES if config.detect_subprocesses
        flags |= TAG_THREAD_ID if config.report_thread_id
        memory.struct("L4Q4", config.oncpu ? CPU : WALL, flags, config.sample_rate.to_i, *[0] * 5)
      end

      def agent_opts(memory, config)
        texts = [config.server_address, config.auth_token, config.basic_auth_username,
                 config.basic_auth_password, config.tenant_id]
        memory.struct(
          "Q*", memory.text(config.app_name || config.application_name),
          memory.list(config.tags.to_a.flatten(1)), *texts.map { memory.text(_1) },
          memory.list(config.http_headers.to_a.map { _1.join(": ") }),
          0, 0, 0, # ca_file, folder, on_profile
          HANDLE["pyro_log_to_stderr"], 0, Config::LOG_LEVELS[config.log_level.to_s],
          (config.upload_interval.to_f * 1e9).round, 0, profiler_opts(memory, config)
        )
      end
    end
  end
end
