# frozen_string_literal: true

module Pyrometer
  VERSION = "0.1.0"
end
