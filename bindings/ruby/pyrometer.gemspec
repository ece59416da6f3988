# frozen_string_literal: true

require_relative "lib/pyrometer/version"

Gem::Specification.new do |spec|
  spec.name = "pyrometer"
  spec.version = Pyrometer::VERSION
  spec.summary = "A continuous profiler, with the interface of the gem pyroscope"
  spec.authors = ["The Pyrometer project"]
  spec.license = "Apache-2.0"
  spec.required_ruby_version = ">= 3.1"
  spec.files = Dir.glob("{lib/**/*.{rb,so},LICENSE*}", base: __dir__)
  spec.add_dependency "fiddle", ">= 1.1"

  # A checkout builds the library as it is installed. A gem has it inside, or is for other systems.
  if File.exist?("#{__dir__}/../native.sh")
    spec.extensions = ["ext/extconf.rb"] if RUBY_PLATFORM.include?("linux")
  elsif File.exist?("#{__dir__}/lib/pyrometer/libpyrometer.so")
    spec.platform = "#{RbConfig::CONFIG["host_cpu"]}-linux"
  end
end
