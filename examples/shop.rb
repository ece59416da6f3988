# frozen_string_literal: true

# Profiles two tagged jobs into a server: shop.rb [URL]

require "pyrometer"

Pyrometer.configure do |config|
  config.application_name = "ruby-shop"
  config.server_address = ARGV.fetch(0, "http://localhost:4040")
  config.sample_rate = 1000
end

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def work(seconds)
  stop = cpu_time + seconds
  1000.times.sum while cpu_time < stop
end

def search = work(0.001)
def checkout = work(0.003)

200.times do
  Pyrometer.tag_wrapper("route" => "search") { search }
  Pyrometer.tag_wrapper("route" => "checkout") { checkout }
end
# The last profile is sent at exit.
