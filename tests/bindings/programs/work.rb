# frozen_string_literal: true

require "pyrometer"

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def burn(seconds = 0.3)
  stop = cpu_time + seconds
  1000.times.sum while cpu_time < stop
end

def configure(**options)
  Pyroscope.configure do |config|
    config.app_name = "app"
    config.server_address = ENV.fetch("URL")
    config.sample_rate = 500
    options.each { |name, value| config.public_send("#{name}=", value) }
  end
end
