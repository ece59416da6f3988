# frozen_string_literal: true

module Pyrometer
  # What is left nil comes from the PYROMETER_ and PYROSCOPE_ variables, or is the default.
  class Config
    LOG_LEVELS = { "trace" => 0, "debug" => 0, "info" => 1, "warn" => 2, "error" => 3 }.freeze

    attr_accessor :application_name, :app_name, :server_address, :auth_token, :tenant_id,
                  :basic_auth_username, :basic_auth_password, :http_headers, :tags,
                  :sample_rate, :upload_interval, :oncpu, :detect_subprocesses,
                  :report_pid, :report_thread_id, :log_level, :autoinstrument_rails
    # These have no effect.
    attr_accessor :compression, :report_encoding

    def initialize
      @tags = {}
      @http_headers = {}
      @oncpu = @autoinstrument_rails = true
      @log_level = "warn"
    end

    def check # :nodoc:
      insist(:sample_rate, "1 to 10000") { _1 in nil | (1..10_000) }
      insist(:upload_interval, "0.1 to 600 seconds") { _1.nil? || (0.1..600).cover?(_1) }
      insist(:log_level, LOG_LEVELS.keys.join(", ")) { LOG_LEVELS.key?(_1.to_s) }
      %i[tags http_headers].each { |name| insist(name, "a Hash") { _1.nil? || _1.is_a?(Hash) } }
    end

    private

    def insist(name, advice)
      value = public_send(name)
      raise ArgumentError, "#{name} is #{value.inspect}; use #{advice}" unless yield value
    end
  end
end
